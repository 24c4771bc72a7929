"""From one item of a file to the records of our events, through whichever adapter fits."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import Element

from pipelines.sources.containers.item import Item
from pipelines.sources.containers.json_items import LISTS
from pipelines.sources.formats import bugzilla, comment_rows, github, issue_rows
from pipelines.sources.formats.adapter import Fields, Part, at
from pipelines.sources.formats.columns import lacking
from pipelines.sources.formats.finishing import Finisher
from pipelines.sources.formats.registry import ADAPTERS, XML_ADAPTERS
from pipelines.sources.formats.vocabulary import NEEDED
from pipelines.sources.record import Kind, Record
from schemas.errors import BadRecordError, OtherEventError
from schemas.fields import parse_time
from schemas.mapping import FieldMapping

_WRAPPERS = (*LISTS, "issue", "repository", "search", "threads", "posts")
_THREAD_EVENTS = ("article", "comment", "likes", "like", "delete")


class Converter:
    """For one file. The records' positions are left at 0."""

    def __init__(
        self, kind: Kind, mapping: FieldMapping, finisher: Finisher, halves: bugzilla.Halves
    ) -> None:
        self._kind = kind
        self._mapping = mapping
        self._finisher = finisher
        self._halves = halves
        self._synonyms = issue_rows.COLUMNS if kind == "issues" else comment_rows.COLUMNS

    def records(self, origin: str, item: Item) -> Iterator[Record]:
        if item.damage or (item.value is None and item.text is not None):
            yield Record(self._kind, origin, _encoded(item.text or ""), 0, damage=item.damage)
            return
        waiting = [(origin, Part(item.value), item)]
        while waiting:
            origin, part, item = waiting.pop()
            parts = []
            try:
                for found in self._read(origin, part, item):
                    if isinstance(found, Part):
                        parts.append(found)
                    else:
                        yield Record(self._kind, origin, found, 0)
            except OtherEventError as other:
                yield Record(self._kind, origin, b"", 0, skip=str(other))
            except BadRecordError as error:
                payload = _encoded(item.text) if item.text else _dumped(part.value)
                yield Record(self._kind, origin, payload, 0, damage=str(error))
            inner = Item("", form="row" if item.form == "row" else "json")
            places = [f"{origin}[{n}]" for n in range(len(parts))] if parts[1:] else [origin]
            waiting += reversed([(at, p, inner) for at, p in zip(places, parts, strict=False)])

    def _read(self, origin: str, part: Part, item: Item) -> Iterator[bytes | Part]:
        value = part.value
        if isinstance(value, list):
            yield from (Part(element, part.inherited) for element in value)
        elif isinstance(value, Element):
            drafts = XML_ADAPTERS[value.tag](value)
            yield from self._finished(origin, drafts, part, [child.tag for child in value])
        elif not isinstance(value, dict):
            raise BadRecordError("expected a JSON object, got a single value")
        elif adapter := next((a for a in ADAPTERS[self._kind] if a.fits(value)), None):
            yield from self._finished(
                origin, adapter.read(value), part, value.get("fields") or value
            )
        elif (event := self._own_event(value, item, part)) is not None:
            yield _encoded(item.text) if event is value and item.text else _dumped(event)
        elif (inner := self._unwrapped(value)) is not None:
            yield Part(inner, part.inherited)
        elif self._kind == "issues":
            yield from self._finished(origin, issue_rows.read_row(value), part, value)
        elif value.get("type") in _THREAD_EVENTS and "thread_id" in value:
            filled = {name: cell for name, cell in value.items() if cell is not None}
            yield from map(_dumped, self._finisher.thread_events(filled))
        else:
            yield from self._finished(origin, comment_rows.read_row(value), part, value)

    def _own_event(self, value: Fields, item: Item, part: Part) -> Fields | None:
        """The record if it is one of our events, or a faulty line that is meant to be one."""
        if self._kind == "issues":
            event = self._mapping.issue(value)
            if item.form == "line" and (
                "thread_id" in event or ("body" in event and not self._has_id(event))
            ):
                return event
            is_ours = "id" in event and ("body" in event or "deleted" in event)
            is_ours = is_ours and item.form != "row" and not github.is_issue(value)
            return self._respelled(event) if is_ours else None
        if item.form == "row" and "comments" not in value and not self._mapping.has_types:
            return None
        event = self._mapping.thread_event(value)
        if "thread_id" in event and isinstance(event.get("comments"), list):
            return event if item.form == "line" or _has_our_comments(event) else None
        if event.get("type") is not None and ("thread_id" in event or self._mapping.has_types):
            return event
        names = self._columns(value)
        is_row = part.inherited or {"thread_id", "text"} <= names or "comments" in value
        is_row = is_row or comment_rows.is_article(dict.fromkeys(names))
        return (
            event if item.form == "line" and not is_row and self._unwrapped(value) is None else None
        )

    def _has_id(self, fields: Fields) -> bool:
        return not self._columns(fields).isdisjoint(("key", "number", "id", "url"))

    def _respelled(self, event: Fields) -> Fields:
        """A JSON export may happen to share `id` and `body` with our events, and little else."""
        changes: Fields = {}
        for name, value in issue_rows.COLUMNS.pick(event).items():
            if name == "title" and name not in event and isinstance(value, str):
                changes[name] = value
            elif (
                name.endswith("_at")
                and isinstance(value, str)
                and not (name in event and _is_time(value))
            ):
                with suppress(ValueError):
                    changes[name] = self._finisher.calendar.time(value)
        return event | changes if changes else event

    def _columns(self, fields: Fields) -> set[str]:
        return {*self._synonyms.columns(tuple(fields)), *self._mapped(fields)}

    def _mapped(self, fields: Any) -> Fields:
        if not (self._mapping and isinstance(fields, dict)):
            return {}
        events = ["issue"] if self._kind == "issues" else ["article", "comment"]
        return {k: v for event in events for k, v in self._mapping.found(event, fields).items()}

    def _unwrapped(self, value: Fields) -> Any:
        """What a page of results lists, or None if this is a record itself."""
        names = self._columns(value)
        column = self._synonyms.columns(tuple(value)).get(NEEDED[self._kind])
        is_status = column == "message" and names.isdisjoint(("id", "number", "comment_id"))
        is_thread = "comments" in value and not names.isdisjoint(("thread_id", "title", "id"))
        if (NEEDED[self._kind] in names and not is_status) or is_thread or "title" in names:
            return None
        return next((v for key in _WRAPPERS if isinstance(v := value.get(key), dict | list)), None)

    def _finished(
        self, origin: str, drafts: Iterable[Fields | Part], part: Part, columns: Iterable[str]
    ) -> Iterator[bytes | Part]:
        mapped = self._mapped(part.value)
        for draft in drafts:
            if isinstance(draft, Part):
                stated = {k: v for k, v in (draft.inherited or {}).items() if v is not None}
                stated |= {"thread_id": mapped["thread_id"]} if "thread_id" in mapped else {}
                yield Part(draft.value, (part.inherited or {}) | stated)
                continue
            draft |= {k: v for k, v in (part.inherited or {}).items() if draft.get(k) is None}
            draft |= mapped
            if self._kind == "threads":
                if draft["type"] == "comment" and "text" not in draft:
                    raise BadRecordError(lacking("text", columns))
                yield from map(_dumped, self._finisher.thread_events(draft))
                continue
            if "id" in mapped:
                draft["number"] = draft.pop("id")
            if bugzilla.HALF in draft and "body" not in mapped:
                self._halves.add(
                    origin, self._finisher.issue(draft) | {bugzilla.HALF: list(columns)}
                )
            elif "body" in draft or draft.get("deleted"):
                yield _dumped(self._finisher.issue(draft))
            else:
                raise BadRecordError(lacking("body", columns))


def joined_bugs(halves: bugzilla.Halves) -> Iterator[Record]:
    for origin, event in halves.joined():
        columns = event.pop(bugzilla.HALF)
        hint = ". Or add the reply of Bugzilla's /rest/bug/ID/comment to the input"
        damage = None if "body" in event else lacking("body", columns) + hint
        yield Record("issues", origin, _dumped(event), 0, damage=damage)


def _has_our_comments(thread: Fields) -> bool:
    return all(at(comment, "text") is not None for comment in thread["comments"][:1])


def _is_time(value: str) -> bool:
    try:
        parse_time(value)
    except ValueError:
        return False
    return True


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def _dumped(value: Any) -> bytes:
    try:
        return json.dumps(value, ensure_ascii=False, default=str).encode("utf-8", "surrogatepass")
    except RecursionError:
        return b"[" * 1000  # Parsing says what is wrong with it.
