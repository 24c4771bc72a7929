"""Read JSON Lines files, plain or gzip, a record a line."""

import gzip
import io
import os
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

from pipelines.sources.record import Kind, Record
from schemas.errors import GistlineError
from schemas.fields import repair
from schemas.limits import MAX_RECORD_BYTES

_GZIP_MAGIC = b"\x1f\x8b"
_UTF8_BOM = b"\xef\xbb\xbf"
_UTF16_BOMS = (b"\xff\xfe{\x00", b"\xfe\xff\x00{")


def find_files(inputs: Iterable[Path]) -> list[Path]:
    """The files that `inputs` name. A folder stands for the visible files below it."""
    files: list[Path] = []
    for path in inputs:
        if path.is_dir():
            found = sorted(
                file
                for file in path.rglob("*")
                if file.is_file()
                and not any(part.startswith(".") for part in file.relative_to(path).parts)
            )
            if not found:
                raise GistlineError(f"The folder {path} holds no files.")
            files += found
        elif path.exists():
            files.append(path)
        else:
            raise GistlineError(f"{path} does not exist.")
    return list(dict.fromkeys(files))


def read_records(files: Iterable[Path], kind: Kind) -> Iterator[Record]:
    """Yield each line that is not blank. A damaged archive ends in one record that says so."""
    positions = count()
    for path in files:
        name = repair(os.path.abspath(path))
        try:
            with path.open("rb") as raw:
                for number, value, damage in _lines(raw, name):
                    yield Record(kind, f"{name}:{number}", value, next(positions), damage=damage)
        except OSError as error:
            raise GistlineError(f"Cannot read {path}: {error.strerror or error}.") from None


def _lines(raw: io.BufferedReader, name: str) -> Iterator[tuple[int, bytes, str | None]]:
    stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP_MAGIC) else raw
    number = 0
    try:
        if stream.peek(4).startswith(_UTF16_BOMS):
            raise GistlineError(f"{name} is UTF-16. JSON Lines is UTF-8: save it as UTF-8.")
        read_line = partial(stream.readline, MAX_RECORD_BYTES + 1)
        for number, line in enumerate(iter(read_line, b""), start=1):
            if len(line) > MAX_RECORD_BYTES:
                yield number, line, None  # Parsing rejects it. Its rest is never held in memory.
                while line and not line.endswith(b"\n"):
                    line = read_line()
            elif value := line.removeprefix(_UTF8_BOM).strip():
                yield number, value, None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        yield number + 1, b"", f"damaged gzip file, unread from here on: {error}"
