"""Take from a table's cells what a program added to them when it saved the table."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from gistline.pipelines.sources.formats.adapter import Fields

IDS = ("id", "number", "project", "thread_id", "comment_id", "parent_id", "event_id")

_ZEROS = (".0", ",0", ".00", ",00")
_AS_TEXT = re.compile(r"""="(.*)"|['#](\d+)""")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+", re.I)
_NUMBER = re.compile(r"(\d+)((?:[.,]\d+)?)")
_GUARDED = re.compile(r"'[=+\-@<>|%\t]")
_NEXT_QUOTE = re.compile(r"(?<=\S)'(?!\w)|(?P<opens>(?<!\S)')|\n")


class Identifiers:
    """Reads one file's ids. They are text, and stay as they are written."""

    def __init__(self) -> None:
        self._floats: set[str] = set()

    def learn_from(self, rows: Iterable[Fields]) -> None:
        """Given a table's first id cells. pandas writes a column of numbers with a gap as `12.0`.

        That is undone unless the column has other endings too, such as `1.1` or a plain `1`.
        """
        endings: dict[str, set[str]] = defaultdict(set)
        for name, cell in (pair for row in rows for pair in row.items()):
            if isinstance(cell, str) and (number := _NUMBER.fullmatch(cell)):
                endings[name].add(number[2])
        mixed = {name for name, own in endings.items() if len(own) > 1 or own - {"", *_ZEROS}}
        mixed |= {"parent_id"} if "comment_id" in mixed else set()
        mixed |= {"id", "number"} if mixed & {"key", "id", "number"} else set()
        self._floats = set(IDS) - mixed

    def read(self, name: str, value: Any) -> Any:
        """Raises `ValueError` if a spreadsheet has destroyed it."""
        if isinstance(value, float | Decimal):
            is_whole = math.isfinite(value) and value == int(value)
            return str(int(value) if is_whole else value) if math.isfinite(value) else None
        if value is None or isinstance(value, dict | list | bool):
            return value
        text = str(value).strip()
        if quoted := _AS_TEXT.fullmatch(text):
            return quoted[1] or quoted[2]
        if _ROUNDED.fullmatch(text):
            raise ValueError(f"a spreadsheet has rounded {text[:40]}. Export that column as text")
        if name in self._floats and (number := _NUMBER.fullmatch(text)) and number[2]:
            if number[2] in _ZEROS:
                return number[1]
            self._floats.discard(name)
        return text or None


def unguarded(row: Fields) -> Fields:
    """Without the `'` that keeps a spreadsheet from taking `-x` or `@name` for a formula."""
    return {name: cell[1:] if _is_guarded(cell) else cell for name, cell in row.items()}


def _is_guarded(cell: Any) -> bool:
    """The writer's own `'--force'` closes on its line."""
    if not isinstance(cell, str) or not _GUARDED.match(cell):
        return False
    mark = _NEXT_QUOTE.search(cell, 1)
    return not mark or mark[0] == "\n" or bool(mark["opens"])
