"""Read the model-written labels in this folder.

A line is a group of comments that were labelled together. `public.jsonl.gz` names comments of the
public sets and holds none of their text: `{12:40}` in a point stands for those characters of its
comment. `graded.jsonl.gz` is like it, with the faults of the shipped writer's drafts and of
readers' own sentences. The other files hold comments that a model wrote, with their text:
`invented` news threads, `wrongdoing` accusations beside fair criticism, and `forums` Spanish as
people type it.
"""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter

from gistline.model_server.points.brief import opening
from gistline.model_server.threads.reading.voices import read_voices
from gistline.schemas.inference import ThreadComment
from gistline.training.spans import spelled_out

THREAD_SETS = (
    "stance/train-nyt-debates",
    "threads/train/metafilter",
    "threads/train/youtube-top10-news",
    "threads/train/youtube-top10-general",
)

_HELD_OUT_ONE_IN = 8
_LINE = TypeAdapter(dict[str, Any])


class Labelled(BaseModel):
    id: str
    parent_id: str | None = None
    text: str = ""
    sentences: list[str] = []
    flags: list[str] = []
    alone: list[int] = []
    """The sentences that stand alone."""
    point: str = ""
    same: list[str] = []
    agree: list[str] = []
    oppose: list[str] = []
    """These three hold other comments of the group, judged against this one's point."""
    drafts: dict[str, list[str]] = {}
    """What the writer made of it, with each draft's faults."""
    parent: str | None = None


class Group(BaseModel):
    thread_id: str
    title: str | None = None
    lang: str = "en"
    comments: list[Labelled]


def read_lines(folder: Path, name: str) -> Iterator[dict[str, Any]]:
    with gzip.open(folder / f"{name}.jsonl.gz") as file:
        yield from map(_LINE.validate_json, file)


def is_held_out(thread_id: str) -> bool:
    """These threads teach nothing, so that thresholds can be chosen on them."""
    return zlib.crc32(thread_id.encode()) % _HELD_OUT_ONE_IN == 0


def public_groups(data: Path, name: str = "public") -> Iterator[Group]:
    threads = {t["thread_id"]: t for own in THREAD_SETS for t in read_lines(data, own)}
    for group in map(Group.model_validate, read_lines(Path(__file__).parent, name)):
        thread = threads[group.thread_id]
        posted = {comment["id"]: comment for comment in thread["comments"]}
        group.title = thread["title"]
        for comment in group.comments:
            own = posted[comment.id]
            comment.text = text = own["text"]
            comment.parent = posted.get(own["parent_id"], {}).get("text")
            comment.point = spelled_out(comment.point, text)
            comment.drafts = {spelled_out(d, text): f for d, f in comment.drafts.items()}
            (voice,), _ = read_voices([ThreadComment(id="", text=text)])
            comment.sentences = [opening(s.text, len(s.text)) for s in voice.sentences]
        yield group


def invented_groups(name: str = "invented") -> Iterator[Group]:
    for group in map(Group.model_validate, read_lines(Path(__file__).parent, name)):
        texts = {comment.id: " ".join(comment.sentences) for comment in group.comments}
        for comment in group.comments:
            comment.text, comment.parent = texts[comment.id], texts.get(comment.parent_id or "")
        yield group
