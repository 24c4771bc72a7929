"""Read Debezium's change events, wrapped or flattened, as our own.

Both forms first become a flattened row with Debezium's marks, whose names start with `__`.
"""

import json
import re
from contextlib import suppress
from typing import Any

from gistline.schemas.columns import COMMENT_COLUMNS, ISSUE_COLUMNS
from gistline.schemas.errors import BadRecordError, OtherEventError
from gistline.schemas.fields import parse_id, parse_time
from gistline.schemas.mapping import THREAD_TYPES, FieldMapping
from gistline.schemas.moderation import is_hidden
from gistline.schemas.spelling import count, flag

Fields = dict[str, Any]

_TIMES = ("__source_ts_us", "__source_ts_ms", "__ts_us", "__ts_ms")
_MARKS = frozenset(("__deleted", "__op", *_TIMES))
_SIGNS = _MARKS | {"op", "payload"}
_OPERATIONS = ("c", "r", "u", "d", "t", "m")
_STRUCT = re.compile(r"Struct\{(.*)\}", re.S)  # A key, as Connect's StringConverter writes it.
_IDS = {"thread_id", "comment_id"}
_ISSUE_TEXTS = ("body", "title", "project", "url")
_OF_A_COMMENT = (*_IDS, "text", "parent_id", "likes", "at", "quotable", "url")


def flattened(fields: Fields) -> Fields | None:
    """None unless it is a change event. A path such as `after.id` still leads to the row."""
    if _SIGNS.isdisjoint(fields):
        return None
    if not _MARKS.isdisjoint(fields):
        return fields
    inner = _without_schema(fields)
    if not _is_envelope(inner):
        return (
            {"__op": "u", "payload": inner} | inner if "schema" in fields.keys() - inner else None
        )
    row = inner.get("before" if inner["op"] == "d" else "after")
    source = inner["source"] if isinstance(inner.get("source"), dict) else {}
    time = source.get("ts_us") or source.get("ts_ms") or inner.get("ts_ms")
    return _with_paths(row if isinstance(row, dict) else {}, inner) | {
        "__op": inner["op"],
        "__source_ts_ms": time,
    }


def key_fields(key: bytes | None) -> Fields | None:
    """The columns in a record's key, if it has any."""
    if not key or not key.startswith((b"{", b"Struct{")):
        return None
    text = key.decode(errors="replace")
    if struct := _STRUCT.fullmatch(text):
        return dict(pair.partition("=")[::2] for pair in struct[1].split(","))
    with suppress(ValueError, RecursionError):
        return _without_schema(json.loads(text))
    return None


def tombstone(key: Fields) -> Fields:
    return _with_paths(key, {}) | {"__op": "d"}


def time_of(row: Fields) -> int | None:
    """When the database made the change."""
    with suppress(ValueError):
        return parse_time(next((row[name] for name in _TIMES if row.get(name)), None))
    return None


def issue_fields(row: Fields, mapping: FieldMapping) -> Fields:
    """The id is the table's own, since a deletion may name no other column."""
    own, is_deleted = _columns(row), _is_deletion(row)
    picked = ISSUE_COLUMNS.pick(own)
    issue = {
        name: picked[name] for name in _ISSUE_TEXTS if isinstance(picked.get(name, 0), str | None)
    }
    issue |= {
        name: picked[name] for name in ("created_at", "updated_at", "deleted") if name in picked
    }
    key = picked.get("id", picked.get("key", picked.get("number")))
    is_numbered = picked.keys().isdisjoint(("id", "key")) and issue.get("project") and key
    issue |= {"id": f"{issue['project']}#{key}" if is_numbered else key} | own
    issue |= mapping.found("issue", row)
    if not is_deleted:
        return issue
    if issue.get("id") is None:
        raise BadRecordError("id: missing in this deletion. Name its column with --map id=COLUMN")
    return {"id": issue["id"], "project": issue.get("project") or None, "deleted": True}


def thread_event(row: Fields, mapping: FieldMapping) -> Fields:
    """A row with no `type` is a comment."""
    own, is_deleted = _columns(row), _is_deletion(row)
    picked = COMMENT_COLUMNS.pick(own)
    picked.pop("at", None)  # A row's own time may stay the same through its edits.
    typed = mapping.thread_event(row)
    kind = typed.get("type") if mapping.has_types or typed.get("type") in THREAD_TYPES else None
    if kind and kind != "comment":
        stated = {name: typed[name] for name in typed if name not in row or name in own}
        event = own | stated | {"type": kind}
        return _undone(event) if is_deleted else event
    event = picked | own | (mapped := mapping.found("comment", row))
    filled = [value for value in own.values() if value is not None]
    is_key = len(filled) <= len(_IDS & event.keys())
    if not (kind or "text" in event or (is_deleted and is_key)) or event.get("event_id"):
        return event | {"type": None}
    if is_deleted or _flag(event, "deleted"):
        if lacking := sorted(name for name in _IDS if _is_blank(name, event, is_deleted)):
            raise BadRecordError(
                f"{lacking[0]}: missing, so this deletion cannot be carried out. Have the table's "
                "key or its old rows hold it (in PostgreSQL, REPLICA IDENTITY FULL)"
            )
        return {"type": "delete"} | {name: event[name] for name in _IDS}
    if event.get("parent_id") in (0, "0"):
        event["parent_id"] = None
    comment = {name: event[name] for name in _OF_A_COMMENT if name in event}
    hidden = mapped["hidden"] if "hidden" in mapped else is_hidden(picked)
    return comment | {"type": "comment", "hidden": hidden}


def _is_blank(name: str, event: Fields, is_old_row: bool) -> bool:
    """In an old row, a column that may not be null and was not sent has its type's zero."""
    zeros = "0-" if is_old_row and name == "thread_id" else ""
    return event.get(name) is None or not str(event[name]).strip(zeros)


def _undone(event: Fields) -> Fields:
    """What it means that the row of one of our other events was deleted."""
    if event["type"] == "article":
        return {"type": "delete", "thread_id": event.get("thread_id")}
    if event["type"] == "likes":
        raise OtherEventError("deleted count")
    if event["type"] == "like":
        try:
            key, delta = parse_id(event.get("event_id")), count(event.get("delta")) or 1
            return event | {"event_id": f"{key} undone", "delta": -delta, "at": None}
        except (ValueError, TypeError):
            raise BadRecordError("event_id or delta: unreadable in a deleted like") from None
    return event


def _is_deletion(row: Fields) -> bool:
    if row.get("__op") == "m":
        raise OtherEventError("message of a database")
    if row.get("__op") == "t":
        raise BadRecordError("op: a truncation names no row, so nothing was deleted")
    return row.get("__op") == "d" or _flag(row, "__deleted")


def _flag(row: Fields, name: str) -> bool:
    try:
        return bool(flag(row.get(name)))
    except ValueError as error:
        raise BadRecordError(f"{name}: {error}") from None


def _is_envelope(fields: Fields) -> bool:
    has_rows = any(isinstance(fields.get(name), dict) for name in ("after", "before", "source"))
    is_ours = "body" in fields or "thread_id" in fields
    return fields.get("op") in _OPERATIONS and has_rows and not is_ours


def _without_schema(fields: Fields) -> Fields:
    """Connect's JsonConverter sends the schema along, unless it is told not to."""
    is_wrapped = fields.keys() <= {"schema", "payload"} and isinstance(fields.get("payload"), dict)
    return fields["payload"] if is_wrapped else fields


def _with_paths(row: Fields, envelope: Fields) -> Fields:
    paths = envelope | {"after": row, "before": envelope.get("before") or row}
    return paths | {"payload": paths | row} | row | {"__row": row}


def _columns(row: Fields) -> Fields:
    own = row["__row"] if isinstance(row.get("__row"), dict) else row
    return {name: value for name, value in own.items() if not name.startswith("__")}
