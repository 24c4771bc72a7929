"""From one item of a file to the records of our events, through whichever adapter fits."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any
from xml.etree.ElementTree import Element

from gistline.pipelines.core.record import Kind, Record
from gistline.pipelines.sources.containers.item import Item
from gistline.pipelines.sources.containers.json_items import LISTS
from gistline.pipelines.sources.formats import bugzilla, comment_rows, issue_rows
from gistline.pipelines.sources.formats.adapter import Fields, Part
from gistline.pipelines.sources.formats.api_errors import refuse_error_reply
from gistline.pipelines.sources.formats.cells import IDS, unguarded
from gistline.pipelines.sources.formats.columns import WrongFileError, lacking
from gistline.pipelines.sources.formats.finishing import Finisher
from gistline.pipelines.sources.formats.guesses import short_values
from gistline.pipelines.sources.formats.own_events import (
    is_event,
    is_faulty_event,
    respelled,
)
from gistline.pipelines.sources.formats.registry import ADAPTERS, XML_ADAPTERS
from gistline.pipelines.sources.formats.vocabulary import NEEDED, SYNONYMS
from gistline.schemas import changes, moderation
from gistline.schemas.errors import BadRecordError, OtherEventError
from gistline.schemas.mapping import THREAD_TYPES, FieldMapping
from gistline.schemas.spelling import flag

_WRAPPERS = (*LISTS, "issue", "repository", "search", "team", "latest_posts")
_PLAINLY_LISTS = ("issues", "bugs", "tickets", "threads")


class Converter:
    """For one file. The records' positions are left at 0."""

    def __init__(
        self, kind: Kind, mapping: FieldMapping, finisher: Finisher, joiner: bugzilla.BugJoiner
    ) -> None:
        self._kind = kind
        self._mapping = mapping
        self._finisher = finisher
        self._joiner = joiner
        self._synonyms = SYNONYMS[kind]
        self._read_row = issue_rows.read_row if kind == "issues" else comment_rows.read_row
        self._draft: Fields | None = None  # The one that is being finished.
        self._has_had_events = False
        self._only: Item | None = None  # If it is all that the file holds.

    def learn_from(self, items: list[Item]) -> None:
        """Given the file's first items."""
        self._only = items[0] if len(items) == 1 and "[" not in items[0].place else None
        if rows := [item.value for item in items if item.form == "row" and item.value]:
            picked = (self._synonyms.pick(row) | self._mapped(row) for row in rows)
            ids = ({name: row[name] for name in ("key", *IDS) if name in row} for row in picked)
            self._finisher.identifiers.learn_from(ids)

    def records(self, origin: str, item: Item) -> Iterator[Record]:
        if item.damage or (item.value is None and item.text is not None):
            payload, ids = _encoded(item.text or ""), tuple(self._guessed_ids(item))
            yield Record(self._kind, origin, payload, 0, damage=item.damage, ids=ids)
            return
        is_csv = item.form == "row" and item.text is not None and "'" in item.text
        waiting = [(origin, Part(unguarded(item.value) if is_csv else item.value), item)]
        while waiting:
            origin, part, item = waiting.pop()
            parts, self._draft = [], None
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
                damage = error.with_traceback(None)
                ids = self._finisher.ids_of(self._draft) if self._draft else ()
                yield Record(self._kind, origin, payload, 0, damage=damage, ids=ids)
            inner = Item("", form="row" if item.form == "row" else "json")
            places = [f"{origin}[{n}]" for n in range(len(parts))] if parts[1:] else [origin]
            waiting += reversed([(at, p, inner) for at, p in zip(places, parts, strict=False)])

    def _read(self, origin: str, part: Part, item: Item) -> Iterable[bytes | Part]:
        value, kind = part.value, self._kind
        if isinstance(value, list):
            return [Part(element, part.inherited) for element in value]
        if isinstance(value, Element):
            drafts = XML_ADAPTERS[kind][value.tag](value)
            return self._finished(origin, drafts, part, [child.tag for child in value])
        if not isinstance(value, dict):
            raise BadRecordError("expected a JSON object, got a single value", "invalid JSON")
        if item.form != "row" and (row := changes.flattened(value)) is not None:
            return [self._change(row, item)]
        may_be_event = item.form != "row" or isinstance(value.get("comments"), list)
        may_be_event &= not (kind == "issues" and self._finisher.project)
        if may_be_event and not self._mapping and is_event(kind, value):
            return [self._event(value, item)]
        if adapter := next((a for a in ADAPTERS[kind] if a.fits(value)), None):
            columns = value["fields"] if isinstance(value.get("fields"), dict) else value
            return self._finished(origin, adapter.read(value), part, columns)
        event = (self._mapping.issue if kind == "issues" else self._mapping.thread_event)(value)
        if may_be_event and is_event(kind, event):
            return [self._event(event, item)]
        if kind == "threads" and event.get("type") in THREAD_TYPES and "thread_id" in event:
            filled = {name: cell for name, cell in event.items() if cell is not None}
            picked = self._synonyms.pick(value)
            marks = {name: picked[name] for name in moderation.FIELDS if name in picked}
            self._draft = marks | filled
            return map(_dumped, self._finisher.thread_events(self._draft))
        if item.form != "row" and not self._mapped(value):
            refuse_error_reply(
                value, self._synonyms.columns(tuple(value)), is_alone=item is self._only
            )
        if (inner := self._unwrapped(value)) is not None:
            return [Part(inner, part.inherited)]
        names, follows = self._columns(value), self._has_had_events
        if item.form == "line" and is_faulty_event(kind, event, names, follows_events=follows):
            return [self._event(event, item)]
        return self._finished(origin, self._read_row(value), part, value)

    def _change(self, row: Fields, item: Item) -> bytes:
        """As it is, or else with the mapping carried out and still marked as a change."""
        if item.text and not self._mapping:
            return _encoded(item.text)
        read = changes.issue_fields if self._kind == "issues" else changes.thread_event
        return _dumped(read(row, self._mapping) | {"__source_ts_us": changes.time_of(row)})

    def _guessed_ids(self, item: Item) -> Iterator[tuple[str, str]]:
        """Of an item that is damaged."""
        rows = [item.value] if isinstance(item.value, dict) else item.guesses
        if item.form in ("json", "line") and item.text:
            rows = [short_values(item.text)]
            has_thread = "thread_id" in self._columns(rows[0]) or self._finisher.own_thread
            rows = rows if self._kind == "issues" or has_thread else []
        for row in rows:
            with suppress(BadRecordError):
                for draft in islice(self._read_row(row), 1):
                    if not isinstance(draft, Part):
                        ids = self._finisher.ids_of(self._with_mapped(draft, Part(row)))
                        # A wrong guess must not put the row's text into the state, as an id.
                        yield from (own for own in ids if row is item.value or _are_ids(own))

    def _with_mapped(self, draft: Fields, part: Part) -> Fields:
        mapped = self._mapped(part.value)
        draft |= {k: v for k, v in (part.inherited or {}).items() if draft.get(k) is None}
        draft |= self._mapped(part.value, draft.get("type")) if "url" in mapped else mapped
        if self._kind == "issues" and "id" in mapped:
            draft["number"] = draft.pop("id")
        return draft

    def _event(self, event: Fields, item: Item) -> bytes:
        self._has_had_events |= event.get("type") in THREAD_TYPES
        if self._kind == "issues":
            self._finisher.check_unique(event)
            event = respelled(event, self._finisher.calendar)
        return _encoded(item.text) if item.text and event is item.value else _dumped(event)

    def _columns(self, fields: Fields) -> set[str]:
        return {*self._synonyms.columns(tuple(fields)), *self._mapped(fields)}

    def _mapped(self, fields: Any, url_of: str | None = None) -> Fields:
        """A row may state both a comment and its article, and only `url_of` gives it its url."""
        if not (self._mapping and isinstance(fields, dict)):
            return {}
        events = ["issue"] if self._kind == "issues" else ["article", "comment"]
        return {
            name: value
            for event in events
            for name, value in self._mapping.found(event, fields).items()
            if name != "url" or url_of in (None, event)
        }

    def _unwrapped(self, value: Fields) -> Any:
        """What a page of results lists, or None if this is a record itself."""
        for key in _PLAINLY_LISTS:
            if (
                isinstance(listed := value.get(key), list)
                and listed
                and isinstance(listed[0], dict)
            ):
                return listed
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
            self._draft = self._with_mapped(draft, part)
            if self._kind == "threads":
                if draft["type"] == "comment" and "text" not in draft and not _is_gone(draft):
                    raise WrongFileError(lacking("text", columns))
                yield from map(_dumped, self._finisher.thread_events(draft))
                continue
            if bugzilla.HALF in draft and "body" not in mapped:
                self._joiner.add(
                    origin, self._finisher.issue(draft) | {bugzilla.HALF: list(columns)}
                )
            elif "body" in draft or _is_gone(draft):
                yield _dumped(self._finisher.issue(draft))
            else:
                raise WrongFileError(lacking("body", columns))


def joined_bugs(joiner: bugzilla.BugJoiner) -> Iterator[Record]:
    for origin, event in joiner.joined():
        columns = event.pop(bugzilla.HALF)
        hint = ". Or add the reply of Bugzilla's /rest/bug/ID/comment to the input"
        damage = None if "body" in event else WrongFileError(lacking("body", columns) + hint)
        yield Record("issues", origin, _dumped(event), 0, damage=damage)


def _are_ids(guessed: tuple[str, str]) -> bool:
    return all(key.isascii() and " " not in key for key in guessed)


def _is_gone(draft: Fields) -> bool:
    """A deletion needs no text."""
    with suppress(ValueError):
        return bool(flag(draft.get("deleted")))
    return False


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def _dumped(value: Any) -> bytes:
    try:
        return json.dumps(value, ensure_ascii=False, default=str).encode("utf-8", "surrogatepass")
    except RecursionError:
        return b"[" * 1000  # Parsing says what is wrong with it.
