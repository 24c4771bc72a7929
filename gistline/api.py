"""The public functions. Each imports its work only when it is called."""

import json
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from gistline.schemas.errors import GistlineError
from gistline.schemas.limits import DEFAULT_MAX_WORDS

if TYPE_CHECKING:
    from gistline.model_server.outside.client import WriterClient

Folder = str | PathLike[str]


def suggest_titles(
    bodies: Iterable[str],
    *,
    model: Folder | None = None,
    quality: Literal["fast", "balanced", "best"] = "balanced",
    originals: Iterable[str | None] | None = None,
    writer: str | None = None,
    writer_model: str | None = None,
) -> list[dict[str, Any]]:
    """For each issue body: `title`, `alternatives`, `confidence`, `trust`, `status`, `reason`,
    `model`, and the `advice` and `title_problems` of its title in `originals`.

    `writer` and `writer_model` are as for `summarize_thread`.
    """
    from gistline.pipelines.settings import Writer

    outside = Writer.of(writer, writer_model, None)
    if isinstance(bodies, str):
        raise GistlineError("suggest_titles takes a list of bodies, not one string.")
    requests: list[dict[str, Any]] = [{"body": body, "quality": quality} for body in bodies]
    titles = [None] * len(requests) if originals is None else list(originals)
    if len(titles) != len(requests):
        raise GistlineError(f"There are {len(requests)} bodies, but {len(titles)} originals.")
    requests = [own | {"title": title} for own, title in zip(requests, titles, strict=True)]
    return _ask("titles", requests, model, outside.connect(writer) if outside else None)


def summarize_thread(
    comments: Iterable[Mapping[str, Any]],
    *,
    title: str | None = None,
    max_words: int = DEFAULT_MAX_WORDS,
    model: Folder | None = None,
    method: Literal["abstractive", "extractive", "points"] | None = None,
    blocked_words: Iterable[str] = (),
    screen: Literal["off", "lenient", "standard", "strict"] = "standard",
    writer: str | None = None,
    writer_model: str | None = None,
) -> dict[str, Any]:
    """Summarize comments given as `{"id", "text", "likes"?, "parent_id"?, "quotable"?, "url"?}`.

    Ids are strings. A comment that holds one of `blocked_words` is kept out. `writer` is the URL
    of an OpenAI-compatible server whose `writer_model` drafts the points; its key, if it needs one,
    is in GISTLINE_WRITER_KEY. Returns `summary`, `method`, `viewpoints`, `left_out`, `topics`,
    `language`, `status`, `reason` and `model`.
    """
    from gistline.model_server.threads.reading.word_list import WordList
    from gistline.pipelines.settings import Writer
    from gistline.schemas.inference import INTERFACE

    outside = Writer.of(writer, writer_model, method)
    blocked = WordList(blocked_words)
    marked = [
        {**c, "quotable": False} if blocked.occurs_in(str(c.get("text"))) else dict(c)
        for c in comments
    ]
    request = {
        "title": title,
        "comments": marked,
        "max_words": max_words,
        "method": "points" if outside else method,
        "screen": screen,
        "interface": INTERFACE,
    }
    return _ask("threads", [request], model, outside.connect(writer) if outside else None)[0]


def current_rows(
    folder: Folder, table: Literal["titles", "summaries", "rejects"]
) -> Iterator[dict[str, Any]]:
    """The current row of each issue or thread in an output folder, or its rejects."""
    from gistline.pipelines.storage import folder as stored

    return stored.Folder.at(str(fspath(folder))).current_rows(table)


def _ask(
    task: Literal["titles", "threads"],
    requests: list[dict[str, Any]],
    model: Folder | None,
    writer: "WriterClient | None" = None,
) -> list[dict[str, Any]]:
    from gistline.model_server.engines import choose_models, load_engine
    from gistline.model_server.outside.writer import WithWriter
    from gistline.schemas.fields import repair

    engine = load_engine(choose_models([task], [Path(model)] if model else [])[task])
    payloads = [repair(json.dumps(request, ensure_ascii=False)).encode() for request in requests]
    asked = WithWriter(engine.answer, writer, task) if writer else engine
    replies = [json.loads(answer) for answer in asked.answer(payloads)]
    return [{name: value for name, value in own.items() if name != "wanted"} for own in replies]
