"""Work out whose text a rejected record holds, so that a later deletion can reach it."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from gistline.pipelines.core.record import Kind, Record
from gistline.schemas.changes import key_fields
from gistline.schemas.fields import parse_id
from gistline.schemas.limits import MAX_PAYLOAD_BYTES
from gistline.schemas.rows import RejectRow

_ID = re.compile(r'"(id|thread_id|comment_id)"\s*:\s*("(?:[^"\\]|\\.){1,1024}"|-?\d{1,40})')


class Subject(NamedTuple):
    """An issue, a thread, or one comment of a thread."""

    kind: Kind
    id: str
    comment_id: str = ""


class Rejection(NamedTuple):
    row: RejectRow
    subjects: list[Subject]


def subjects_of(record: Record, fields: dict[str, Any] | None) -> list[Subject]:
    """By the record's key, its `fields` if it parsed, and the ids in what the reject keeps."""
    kept = (record.value or b"")[:MAX_PAYLOAD_BYTES].decode("utf-8", "replace")
    columns = key_fields(record.key)
    named = [*(fields or {}).items(), *(columns or {}).items(), *_spelled(kept)]
    keys = [record.key.decode("utf-8", "replace")] if record.key and columns is None else []
    keys = [key for key in keys if key.isprintable()]

    def ids(*names: str) -> list[str]:
        return list(_usable(value for name, value in named if name in names))

    if record.kind == "issues":
        pairs = [(key, "") for key in (*_usable(keys), *ids("id"))]
    else:
        threads, comments = ids("thread_id")[:1] or _usable(keys), ["", *ids("comment_id", "id")]
        pairs = [(thread, comment) for thread in threads for comment in comments]
    pairs += [(key, own) for key, comment in record.ids for own in ("", comment)]
    return [Subject(record.kind, *pair) for pair in dict.fromkeys(pairs)]


def _spelled(text: str) -> Iterator[tuple[str, object]]:
    for name, value in _ID.findall(text):
        with suppress(ValueError):
            yield name, json.loads(value)


def _usable(values: Iterable[object]) -> Iterator[str]:
    for value in values:
        with suppress(ValueError):
            yield parse_id(value)
