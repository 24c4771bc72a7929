"""Gistline's transforms, for a Beam pipeline of your own.

    titles = issues | SuggestTitles()
    summaries, rejects = comments | SummarizeThreads(server="triton:8001").with_rejects()

An element is an event, as a dictionary, a `beam.Row` or JSON. A result is a row, as a dictionary.
Each issue or thread gives one row in each window, so an unbounded input needs a `WindowInto` first.
"""

import json
import logging
import time
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from decimal import Decimal
from os import PathLike
from pathlib import Path
from typing import Any, Self
from uuid import UUID

import apache_beam as beam
from apache_beam.utils.timestamp import Timestamp
from pydantic import BaseModel, ValidationError

from gistline.model_server.threads.reading.word_list import WordList
from gistline.pipelines.core.issue_rules import IssueRules
from gistline.pipelines.core.parsing import Chunk
from gistline.pipelines.core.record import Kind, Record
from gistline.pipelines.core.subjects import Rejection
from gistline.pipelines.core.summarizing import SummaryPolicy
from gistline.pipelines.core.thread_rules import ThreadRules
from gistline.pipelines.settings import Settings
from gistline.pipelines.transforms.bounded import StepOnce
from gistline.pipelines.transforms.coding import unmeasured
from gistline.pipelines.transforms.inference import handlers_for
from gistline.pipelines.transforms.parse import Parse, rejects_of
from gistline.schemas.errors import BadRecordError, UsageError
from gistline.schemas.inference import (
    Method,
    Quality,
    Strictness,
    Task,
    ThreadRequest,
    TitleRequest,
)
from gistline.schemas.limits import DEFAULT_MAX_WORDS
from gistline.schemas.rows import ResultRow

__all__ = ["SuggestTitles", "SummarizeThreads"]

log = logging.getLogger(__name__)

Folder = str | PathLike[str]


class _EventsToRows(beam.PTransform):
    def __init__(
        self, kind: Kind, task: Task, settings: Settings, rules: IssueRules | ThreadRules
    ) -> None:
        super().__init__()
        self._kind = kind
        self._step = StepOnce(rules, *handlers_for(settings, [task]))
        self._gives_rejects = False

    def with_rejects(self) -> Self:
        """Give `(rows, rejects)`. Otherwise each bad element is logged, with its reason."""
        self._gives_rejects = True
        return self

    def expand(self, events: Any) -> Any:
        chunks = beam.Map(_chunk, self._kind, self.label).with_output_types(unmeasured(Chunk))
        parsed = events | "Records" >> chunks | Parse()
        effects = parsed | self._step
        unusable = parsed | "Unusable" >> beam.FlatMap(rejects_of).with_output_types(Any)
        rows = effects | "Rows" >> beam.FlatMap(_rows)
        rejects = (unusable, effects) | beam.Flatten() | "Rejects" >> beam.FlatMap(_rejects)
        if self._gives_rejects:
            return rows, rejects
        _ = rejects | "Log" >> beam.Map(_log)
        return rows


class SuggestTitles(_EventsToRows):
    """From issues to rows of `titles`. The newest version of an issue gives its row."""

    def __init__(
        self,
        *,
        server: str | None = None,
        model: Folder | None = None,
        quality: Quality = "balanced",
        only_poor_titles: bool = False,
    ) -> None:
        """`server` is Triton's gRPC address. Otherwise each worker runs `model` or ours."""
        _check(TitleRequest, body="", quality=quality)
        settings = Settings(
            server=server,
            models=_folders(model),
            quality=quality,
            only_poor_titles=only_poor_titles,
        )
        super().__init__("issues", "titles", settings, IssueRules(settings.title_policy()))


class SummarizeThreads(_EventsToRows):
    """From thread events, or whole threads, to rows of `summaries`."""

    def __init__(
        self,
        *,
        server: str | None = None,
        model: Folder | None = None,
        max_words: int = DEFAULT_MAX_WORDS,
        method: Method | None = None,
        screen: Strictness = "standard",
        blocked_words: Iterable[str] = (),
    ) -> None:
        """`server` and `model` are as for `SuggestTitles`, the rest as for `summarize_thread`."""
        _check(ThreadRequest, comments=[], max_words=max_words, method=method, screen=screen)
        settings = Settings(server=server, models=_folders(model))
        policy = SummaryPolicy(max_words, method, WordList(blocked_words), screen)
        super().__init__("threads", "threads", settings, ThreadRules(policy, settings.timing))


def _check(request: type[BaseModel], **options: object) -> None:
    """Refuse a bad option now, and not on a worker."""
    try:
        request.model_validate(options)
    except ValidationError as error:
        problem = error.errors()[0]
        raise UsageError(f"{problem['loc'][0]}: {problem['msg']}.") from None


def _folders(model: Folder | None) -> tuple[Path, ...]:
    return (Path(model),) if model else ()


def _chunk(event: Any, kind: Kind, origin: str) -> Any:
    damage, event = None, event._asdict() if hasattr(event, "_asdict") else event
    if not isinstance(event, str | bytes):
        try:
            event = json.dumps(event, default=_as_json)
        except (TypeError, ValueError, RecursionError) as error:
            event, damage = "", BadRecordError(f"invalid JSON: {error}", "invalid JSON")
    value = event if isinstance(event, bytes) else event.encode("utf-8", "surrogatepass")
    return Chunk(0, [Record(kind, origin, value, 0, damage=damage)], read_at=time.time())


def _as_json(value: Any) -> object:
    if isinstance(value, beam.Row):
        return value._asdict()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Timestamp):
        return value.to_rfc3339()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, Decimal | UUID):
        return str(value)
    raise TypeError(f"a {type(value).__name__} cannot be a field's value")


def _rows(effect: Any) -> Iterator[dict[str, Any]]:
    if isinstance(effect, ResultRow):
        yield effect.model_dump()


def _rejects(effect: Any) -> Iterator[dict[str, Any]]:
    if isinstance(effect, Rejection):
        yield effect.row.model_dump()


def _log(reject: dict[str, Any]) -> None:
    log.warning("%s left out an element: %s.", reject["origin"], reject["reason"])
