"""Make events of drafts: read their values, and give them the ids that they lack."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from cachetools import LRUCache

from gistline.pipelines.settings import Hints
from gistline.pipelines.sources.formats.adapter import Fields
from gistline.pipelines.sources.formats.calendar import Calendar
from gistline.pipelines.sources.formats.cells import IDS, Identifiers
from gistline.schemas.errors import BadRecordError
from gistline.schemas.moderation import is_hidden
from gistline.schemas.spelling import count, flag

log = logging.getLogger(__name__)

_TEXTS = ("body", "title", "url", "text", "description")
_COUNTS = ("likes", "count", "delta")
_TIMES = ("created_at", "updated_at", "at")
_JUDGED_LATER = {*_COUNTS, *_TIMES, "parent_id"}
"""A bad value stays as it is. Parsing the event then says whether it can do without."""


class Finisher:
    """For one file. `told` holds the notes that this run has already given, or is None for none."""

    def __init__(
        self, name: str, hints: Hints, told: set[str] | None, name_thread: Callable[[], str]
    ) -> None:
        self.calendar = Calendar(hints.dates and hints.dates == "day-first")
        self.identifiers = Identifiers()
        self.project = hints.project
        self.own_thread: str | None = None
        """The one thread of a file that names none, once it has a name."""
        self._name = name
        self._name_thread = name_thread
        self._numbered: set[str] = set()
        self._told = told
        self._article: Fields = {}
        self._copies: LRUCache[str, int] = LRUCache(100_000)
        self._readers: dict[str, Callable[[Any], Any]] = {
            **dict.fromkeys(_TEXTS, _text),
            **{name: partial(self.identifiers.read, name) for name in IDS},
            **dict.fromkeys(_COUNTS, count),
            **dict.fromkeys(_TIMES, self.calendar.time),
            **dict.fromkeys(("deleted", "quotable", "hidden"), flag),
            "type": str,
        }

    def issue(self, draft: Fields) -> Fields:
        event = self._read(draft)
        event["project"] = project = event.get("project") or self.project
        if "id" not in event and "number" not in event:
            self.note("has no id column, so an issue that is edited will count as a new one")
            event["id"] = event.get("url") or _digest(
                project, event.get("title"), event.get("body")
            )
            return event
        is_unique, number = "id" in event, event.pop("number", None)
        key = event["id"] if is_unique else number
        if str(key).isdecimal() and project and not is_unique:
            key = f"{project}#{key}"
        elif str(key).isdecimal() and not is_unique:
            self.note(
                "names no project, so its issues go by their numbers alone. If the folder is to "
                "hold several projects, give each file with --project NAME"
            )
        return event | {"id": key}

    def check_unique(self, event: Fields) -> None:
        """An event's id is taken as it is, even if it looks like a project's own number."""
        if str(event.get("id")).isdecimal() and event.get("project") and len(self._numbered) < 2:
            self._numbered.add(str(event["project"]))
            if len(self._numbered) == 2:
                self.note(
                    "has several projects and plain numbers for ids. One id is one issue: if each "
                    "project counts by itself, call the key `number` and not `id`"
                )

    def thread_events(self, draft: Fields) -> Iterator[Fields]:
        """A row may state its article too."""
        event = self._read(draft)
        if "thread_id" not in event:
            event["thread_id"] = thread = self._thread()
            self.note(
                "has no thread column, so it is one thread{}. --map thread_id=COLUMN names one",
                f", '{thread}'",
            )
        if event.pop("deleted", None) and event["type"] == "comment":
            event |= {"type": "delete", "text": ""}
        if event["type"] != "article" and "comment_id" not in event and "text" in event:
            key = _digest(*(event.get(n) for n in ("thread_id", "text", "at")), draft.get("author"))
            self._copies[key] = copies = self._copies.get(key, 0) + 1
            event["comment_id"] = key if copies == 1 else f"{key}-{copies}"
        if event["type"] == "delete" and "text" in event and event["comment_id"] is None:
            raise BadRecordError("comment_id: missing")  # It would delete the whole thread.
        if event["type"] == "comment":
            if "hidden" not in event and (hidden := is_hidden(draft)) is not None:
                event["hidden"] = hidden
            if "likes" not in event and not event.get("hidden"):
                self.note("has no likes, so all its comments weigh the same")
            # A platform may put a notice in the place of hidden text.
            event["text"] = "" if event.get("hidden") else event.get("text") or ""
            article = {"type": "article", "thread_id": event["thread_id"]}
            article |= {name: event.pop(name, None) for name in ("title", "description")}
            if article["title"] and article != self._article:
                self._article = article
                yield article
        yield event

    def ids_of(self, draft: Fields) -> tuple[tuple[str, str], ...]:
        """For `Record.ids`, of a draft that may be wrong in any other way."""
        try:
            ids = self._read({name: draft[name] for name in IDS if name in draft})
        except BadRecordError:
            return ()
        if "type" in draft:
            key = ids["thread_id"] if "thread_id" in ids else self._thread()
        elif ids.keys().isdisjoint(("id", "number")):
            key = draft.get("url")
        else:
            key = self.issue(ids)["id"]
        comment = ids.get("comment_id")
        return ((key, comment if isinstance(comment, str) else ""),) if isinstance(key, str) else ()

    def note(self, text: str, detail: str = "") -> None:
        """Of the notes that differ only in their `detail`, a run gives the first."""
        if self._told is not None and text not in self._told:
            self._told.add(text)
            log.warning("%s %s.", self._name, text.replace("{}", detail) if detail else text)

    def _thread(self) -> str:
        self.own_thread = self.own_thread or self._name_thread()
        return self.own_thread

    def _read(self, draft: Fields) -> Fields:
        event = {name: value for name, value in draft.items() if name in self._readers}
        for name, value in event.items():
            if name in _JUDGED_LATER:
                with suppress(ValueError):
                    event[name] = self._readers[name](value)
                continue
            try:
                event[name] = self._readers[name](value)
            except ValueError as error:
                raise BadRecordError(f"{name}: {error}") from None
        return event


def _text(value: Any) -> Any:
    """The same text gives the same input hash, whichever program saved it."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float) and value != value:
        return None
    return value if isinstance(value, str | dict | list | None) else str(value)


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, default=str).encode()).hexdigest()[:16]
