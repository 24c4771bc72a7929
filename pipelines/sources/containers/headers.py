"""Find a table's header, and name the cells of its rows."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, Protocol

ROWS_SEARCHED = 50
_TOTAL = re.compile(r"(?:grand |sub)?totals?:?", re.I)


class Vocabulary(Protocol):
    def known(self, names: Sequence[str]) -> int:
        """How many of our fields these columns would fill."""

    def checked(self, names: Sequence[str]) -> list[str]:
        """The names to give the columns. Raises if the table is of no use."""


def names_of(cells: Iterable[Any]) -> list[str]:
    names = ["" if cell is None else str(cell).strip() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def header_of(rows: Iterable[Sequence[Any]], vocabulary: Vocabulary) -> tuple[tuple[int, int], int]:
    """The merit and the index of the row that looks most like a header. A title may be above it."""
    best, place = (0, 0), 0
    for index, row in enumerate(islice(rows, ROWS_SEARCHED)):
        names = names_of(row)
        merit = vocabulary.known(names), sum(0 < len(name) < 60 for name in names)
        if merit[0] > best[0] or (not best[0] and best[1] < 2 and merit > best):
            best, place = merit, index
    return best, place


def is_total(cells: Iterable[Any]) -> bool:
    """Whether a row is the sum that someone put below a table."""
    first, *others = [name for name in names_of(cells) if name] or [""]
    return bool(_TOTAL.fullmatch(first)) and not any(map(str.isalpha, "".join(others)))


def named(names: Sequence[str], cells: Sequence[Any]) -> dict[str, Any]:
    """An empty cell is null. Of columns with one name, the first that has a value counts."""
    row: dict[str, Any] = dict.fromkeys(names)
    for name, cell in zip(names, cells, strict=False):
        if row[name] is None:
            row[name] = (cell.strip() or None) if isinstance(cell, str) else cell
    return row
