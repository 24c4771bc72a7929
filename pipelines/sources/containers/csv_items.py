"""Read delimited text. `csv` parses it; what is ours makes a damaged row cost only itself."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from gistline.pipelines.sources.containers.headers import (
    Vocabulary,
    header_of,
    is_total,
    named,
    names_of,
)
from gistline.pipelines.sources.containers.item import Item, UnreadableError
from gistline.pipelines.sources.containers.text import Window, undecodable
from gistline.schemas.errors import BadRecordError
from gistline.schemas.limits import MAX_PAYLOAD_BYTES, MAX_RECORD_BYTES

_DELIMITERS = ",;\t|"
# If line after line opens a quote that never closes, each would be read to the end of the file.
_REREADS, _LINES_IF_WARY = 20, 10
_MOST_GUESSES = 1_000
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


class _Lines:
    """Lines for the CSV reader, which can be given back when a quote turns out never to close."""

    def __init__(self, window: Window) -> None:
        self._window = window
        self._returned: deque[str] = deque()
        self.taken: list[str] = []
        self._size = 0
        self._given_back = 0
        self.number = 1
        """Of the first line that is taken."""

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        if self._size > MAX_RECORD_BYTES:
            raise csv.Error(f"the row is over the limit of {MAX_RECORD_BYTES:,} bytes")
        is_wary = self._given_back > _REREADS * (self.number + len(self._returned))
        if is_wary and len(self.taken) >= _LINES_IF_WARY:
            raise csv.Error("a quote is never closed")
        line = self._returned.popleft() if self._returned else self._window.next_line()
        if not line:
            raise StopIteration
        self.taken.append(line)
        self._size += len(line)
        return line

    def settle(self, count: int | None = None) -> str:
        """Keep so many of the lines taken, or all. The others will come again."""
        kept = self.taken[:count]
        self._returned.extendleft(reversed(self.taken[len(kept) :]))
        self._given_back += len(self.taken) - len(kept)
        self.taken, self._size, self.number = [], 0, self.number + len(kept)
        return "".join(kept)


def csv_items(window: Window, vocabulary: Vocabulary) -> Iterator[Item]:
    csv.field_size_limit(MAX_RECORD_BYTES)
    headers = {d: header_of(_first_rows(window.text, d), vocabulary) for d in _DELIMITERS}
    delimiter = max(headers, key=lambda d: headers[d][0])
    merit, index = headers[delimiter]
    if merit < (0, 2) or (not merit[0] and "\0" in window.text):
        raise UnreadableError("unknown format: it is not JSON, XML, CSV, xlsx or Parquet")
    lines = _Lines(window)
    above = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    header = [next(above) for _ in range(index + 1)][-1]
    lines.settle()
    yield from _rows(lines, delimiter, header, vocabulary.checked(names_of(header)))


def _first_rows(head: str, delimiter: str) -> Iterator[list[str]]:
    with suppress(csv.Error):
        yield from csv.reader(io.StringIO(head), delimiter=delimiter, skipinitialspace=True)


def _rows(lines: _Lines, delimiter: str, header: list[str], names: list[str]) -> Iterator[Item]:
    """The lines from a damaged row to the next sound one are one item."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    damaged: Item | None = None
    try:
        while True:
            place = f":{lines.number}"
            try:
                if (cells := next(reader, None)) is None:
                    break
                # Some programs leave out a row's last cells when they are empty.
                may_be_short = not damaged and lines.taken[-1].endswith("\n")
                problem = _misfit(cells, len(header), len(names), may_be_short=may_be_short)
            except csv.Error as error:
                problem = str(error).replace("unexpected end of data", "a quote is never closed")
            if problem:
                cause = BadRecordError(f"invalid CSV: {problem}", "invalid file")
                damaged = damaged or Item(place, None, "", "row", cause)
                kept = lines.settle(1)[: MAX_PAYLOAD_BYTES - len(damaged.text or "")]
                if kept:
                    guesses = [*damaged.guesses, *_guesses(kept, delimiter, names)][:_MOST_GUESSES]
                    damaged = damaged._replace(text=f"{damaged.text}{kept}", guesses=guesses)
                continue
            text = lines.settle()
            if cells and cells != header and any(map(str.strip, cells)) and not is_total(cells):
                yield from [damaged] if damaged else []
                damaged = None
                damage = (
                    undecodable() if not text.isascii() and _ESCAPED_BYTE.search(text) else None
                )
                yield Item(place, named(names, cells), text.removesuffix("\n"), "row", damage)
    except UnreadableError:
        yield from [damaged] if damaged else []
        raise
    yield from [damaged] if damaged else []


def _guesses(line: str, delimiter: str, names: list[str]) -> list[dict[str, str | None]]:
    """Cells before the damage are in their places from the left, and the others from the right."""
    cells = [cell.strip().strip('"') for cell in line.split(delimiter)]
    return [named(names, cells), named(names[::-1], cells[::-1])] if cells[1:] else []


def _misfit(cells: list[str], width: int, filled: int, *, may_be_short: bool) -> str | None:
    """`filled` is the header's width without its last empty cells."""
    fewest = min(filled, max(2, (filled + 1) // 2)) if may_be_short else filled
    if any(map(str.strip, cells[width:])) or (len(cells) < fewest and any(map(str.strip, cells))):
        return f"the header has {width} cells, and this row {len(cells)}"
    return None
