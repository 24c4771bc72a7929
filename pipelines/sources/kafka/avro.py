"""Read Avro's binary data as JSON, such that no message can hang or crash the reader."""

import io
import json
from collections.abc import Callable
from datetime import date
from typing import Any

from fastavro import _read_py, schemaless_reader


def reader_of(schema: Any, named: dict[str, Any]) -> Callable[[bytes], bytes]:
    """For a parsed schema and its named types. The reader raises whatever bad data leads it to."""
    survey = _Survey(named)
    survey.takes_bytes(schema)
    # The compiled reader would follow a recursive type until the stack overflows.
    read: Any = _read_py.schemaless_reader if survey.is_recursive else schemaless_reader

    def as_json(message: bytes) -> bytes:
        value = read(data := io.BytesIO(message), schema, None, handle_unicode_errors="replace")
        if data.read(1):
            raise ValueError("bytes are left over")
        return json.dumps(value, ensure_ascii=False, default=_plain).encode()

    return as_json


class _Survey:
    def __init__(self, named: dict[str, Any]) -> None:
        self.is_recursive = False
        self._named = named
        self._records: dict[str, bool | None] = {}  # None while its fields are being looked at.

    def takes_bytes(self, schema: Any) -> bool:
        """Whether a value of the type does. A few bytes could announce billions that do not."""
        if isinstance(schema, list):
            for branch in schema:
                self.takes_bytes(branch)
            return True
        if isinstance(schema, str):
            return (
                self.takes_bytes(self._named[schema]) if schema in self._named else schema != "null"
            )
        if schema["type"] in ("record", "error"):
            return self._record_takes_bytes(schema)
        if schema["type"] == "array" and not self.takes_bytes(schema["items"]):
            raise ValueError("it has an array of items that hold nothing")
        if schema["type"] == "map":
            self.takes_bytes(schema["values"])
        return bool(schema["type"] != "null" and schema.get("size") != 0)

    def _record_takes_bytes(self, record: dict[str, Any]) -> bool:
        if (name := record["name"]) not in self._records:
            self._records[name] = None
            self._records[name] = sum(self.takes_bytes(own["type"]) for own in record["fields"]) > 0
        self.is_recursive |= self._records[name] is None
        return self._records[name] is not False


def _plain(value: object) -> str:
    """Of a logical type, or of bytes."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value.isoformat() if isinstance(value, date) else str(value)
