"""Bring a record into the shape of our events, whether it is one, a webhook or a table's change."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from gistline.pipelines.core.record import Record
from gistline.schemas import changes, webhooks
from gistline.schemas.errors import BadRecordError, OtherEventError
from gistline.schemas.mapping import FieldMapping
from gistline.schemas.parsing import parse_object


@dataclass(slots=True)
class Shaped:
    events: list[dict[str, Any]]
    """One, unless an issue has moved to another project."""
    time: int | None
    """It stands in for a time that an event does not name."""
    is_change: bool = False


def shaped(record: Record, mapping: FieldMapping) -> Shaped:
    if record.skip:
        raise OtherEventError(record.skip)
    if record.damage:
        raise record.damage
    if record.value is None:
        return Shaped([_deleted_by_key(record, mapping)], record.timestamp)
    fields = parse_object(record.value)
    row = changes.flattened(fields)
    if row is None and record.kind == "threads" and "type" not in fields:
        row = fields if _is_row(fields, record.key, mapping) else None
    if row is not None:
        read = changes.issue_fields if record.kind == "issues" else changes.thread_event
        return Shaped([read(row, mapping)], changes.time_of(row) or record.timestamp, True)
    if record.kind == "threads":
        return Shaped([mapping.thread_event(fields)], record.timestamp)
    fields = mapping.issue(fields)
    events = webhooks.issue_events(fields) if webhooks.is_webhook(fields) else [fields]
    return Shaped(events, record.timestamp)


def _is_row(fields: dict[str, Any], key: bytes | None, mapping: FieldMapping) -> bool:
    """A flattened change may have no mark but its key."""
    is_typed = "comments" in fields or mapping.has_types
    return not is_typed and changes.key_fields(key) is not None


def _deleted_by_key(record: Record, mapping: FieldMapping) -> dict[str, Any]:
    """A null value deletes the issue, or the one comment, that its key names."""
    columns = changes.key_fields(record.key)
    if record.kind == "threads":
        with suppress(BadRecordError):
            event = changes.thread_event(changes.tombstone(columns or {}), mapping)
            # Where a topic has rows of several types, a key does not say which it was.
            if event["type"] == "delete" and not mapping.has_types:
                return event
        raise OtherEventError("null value")
    if columns is not None:
        if columns.keys() == {"schema", "payload"}:  # The key is one value, and no struct.
            return {"id": columns["payload"], "deleted": True}
        return changes.issue_fields(changes.tombstone(columns), mapping)
    if not record.key:
        raise OtherEventError("null value")
    try:
        key = record.key.decode()
    except UnicodeDecodeError:
        raise BadRecordError("invalid UTF-8: in the key of a null value", "invalid UTF-8") from None
    with suppress(ValueError):
        key = json.loads(key) if key.startswith('"') else key
    return {"id": key, "deleted": True}
