"""Write rows as JSON Lines or CSV."""

import csv
import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any, TextIO

from gistline.schemas.rows import Table
from gistline.schemas.tables import SCHEMAS

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_jsonl(rows: Iterable[dict[str, Any]], out: TextIO) -> None:
    for row in rows:
        line = json.dumps(row, ensure_ascii=False, default=datetime.isoformat)
        for separator in "\x85\u2028\u2029":  # Some readers end a line at these.
            line = line.replace(separator, f"\\u{ord(separator):04x}")
        out.write(line + "\n")


def write_csv(rows: Iterable[dict[str, Any]], table: Table, out: TextIO) -> None:
    """Lists become JSON. Text that a spreadsheet would run as a formula gets a leading `'`."""
    writer = csv.writer(out)
    columns = SCHEMAS[table].names
    writer.writerow(columns)
    writer.writerows([_cell(row[column]) for column in columns] for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, str) and value.lstrip(" \n").startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
