"""Open compressed files and zip archives, by their first bytes and within bounds.

The libraries do the unpacking. What is ours bounds it, and keeps all that stands before any damage.
"""

import bz2
import gzip
import io
import lzma
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

from stream_unzip import UnzipError, stream_unzip

from gistline.pipelines.sources.containers.item import CutShortError, UnreadableError
from gistline.pipelines.sources.locations import is_visible
from gistline.schemas.errors import first_sentence
from gistline.schemas.limits import FREE_EXPANSION_BYTES, MAX_ARCHIVE_DEPTH, MAX_EXPANSION

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_HEAD_BYTES = 256 * 1024
_CHUNK_BYTES = 64 * 1024
_LONG_WINDOW = {zstd.DecompressionParameter.window_log_max.value: 31}  # Reddit's dumps need it.
_CODECS: dict[bytes, tuple[str, Callable[[Any], Any]]] = {
    b"\x1f\x8b": ("gzip", gzip.open),
    b"\x28\xb5\x2f\xfd": ("zstd", partial(zstd.ZstdFile, options=_LONG_WINDOW)),
    b"\x50\x2a\x4d\x18": ("zstd", partial(zstd.ZstdFile, options=_LONG_WINDOW)),  # From pzstd.
    b"BZh9": ("bzip2", bz2.open),
    b"\xfd7zXZ\x00": ("xz", lzma.open),
}
DAMAGE = (
    *(EOFError, OSError, RuntimeError, ValueError),
    *(zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile, UnzipError),
)


@dataclass
class Meter:
    """How much of one file has been read, and how much has come out of it."""

    read: int = 0
    expanded: int = 0
    size: int | None = None

    def expand(self, count: int) -> None:
        self.expanded += count
        if self.expanded > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * (self.size or self.read)):
            raise CutShortError(
                f"too large: it expands to over {MAX_EXPANSION} times its size, and is unread "
                "from here on. If you trust it, unpack it first",
                "too large",
            )


class Member(io.RawIOBase):
    """A file or a part of an archive. Damage raises only once all before it has been read."""

    def __init__(
        self, name: str, read: Callable[[], bytes], meter: Meter, packing: str | None, whole: Any
    ) -> None:
        self.name = name
        self.meter = meter
        self._read = read
        self._packing = packing
        self._whole = whole
        self._error: UnreadableError | None = None
        self.head = b""
        while len(self.head) < _HEAD_BYTES and (chunk := self._next()):
            self.head += chunk
        self._pending = memoryview(self.head)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._pending = self._pending or memoryview(self._next())
        if self._error and not self._pending:
            raise self._error
        count = min(len(buffer), len(self._pending))
        buffer[:count], self._pending = self._pending[:count], self._pending[count:]
        return count

    @contextmanager
    def seekable_copy(self) -> Iterator[IO[bytes]]:
        """Zip and Parquet are read from their ends."""
        if self._whole is not None:
            self._whole.seek(0)
            yield self._whole
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(self, copy)
            copy.seek(0)
            yield copy

    def _next(self) -> bytes:
        if self._error:
            return b""
        try:
            chunk = self._read()
            if self._packing:
                self.meter.expand(len(chunk))
            else:
                self.meter.read += len(chunk)
        except UnreadableError as error:
            self._error = error
        except DAMAGE as error:
            if not self._packing:
                raise
            self._error = _damaged(self._packing, error)
        else:
            return chunk
        return b""


def members(name: str, file: IO[bytes], meter: Meter) -> Iterator[Member]:
    """The file itself, or what it holds. Read each to its end, or not at all, before the next."""
    whole = file if file.seekable() else None
    return _unpacked(Member(name, partial(file.read, _CHUNK_BYTES), meter, None, whole), 0)


def is_workbook(member: Member) -> bool:
    is_zip = member.head.startswith(b"PK\x03\x04")
    return is_zip and member.head[30:].startswith(
        (b"[Content_Types]", b"_rels/", b"docProps/", b"xl/")
    )


def _unpacked(member: Member, depth: int) -> Iterator[Member]:
    codec = next((c for magic, c in _CODECS.items() if member.head.startswith(magic)), None)
    if not codec and (is_workbook(member) or not member.head.startswith(b"PK\x03\x04")):
        yield member
    elif depth == MAX_ARCHIVE_DEPTH:
        limit = f"nested too deeply: over the limit of {MAX_ARCHIVE_DEPTH} archives in each other"
        yield _failed(member, member.name, UnreadableError(limit, "too deep"))
    elif codec:
        read = partial(codec[1](member).read1, _CHUNK_BYTES)
        yield from _unpacked(Member(member.name, read, member.meter, codec[0], None), depth + 1)
    else:
        for inner in _zipped(member):
            yield from _unpacked(inner, depth + 1)


def _zipped(archive: Member) -> Iterator[Member]:
    try:
        with archive.seekable_copy() as file:
            try:
                listing = zipfile.ZipFile(file)
            except DAMAGE:
                yield from _salvaged(archive, file)
                return
            for entry in listing.infolist():
                if not entry.is_dir() and _is_wanted(entry.filename):
                    yield _entry(archive, listing, entry)
                archive.meter.read = max(archive.meter.read, entry.header_offset)
    except UnreadableError as error:
        yield _failed(archive, archive.name, error)


def _entry(archive: Member, listing: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Member:
    name = f"{archive.name}!{entry.filename}"
    if entry.flag_bits & 1:
        return _failed(archive, name, UnreadableError("it has a password. Unpack it first"))
    try:
        content: Any = listing.open(entry)
    except DAMAGE as error:
        return _failed(archive, name, _damaged("zip", error))
    return Member(name, partial(content.read1, _CHUNK_BYTES), archive.meter, "zip", None)


def _salvaged(archive: Member, file: IO[bytes]) -> Iterator[Member]:
    """A zip file that has lost its end has lost its listing, but can be read from its start."""
    file.seek(0)
    cause: Exception = EOFError("its listing is missing")
    try:
        for path, _, chunks in stream_unzip(iter(partial(file.read, 4096), b"")):
            name, content = path.decode(errors="replace"), filter(None, chunks)
            if not name.endswith("/") and _is_wanted(name):
                read = partial(next, content, b"")
                yield Member(f"{archive.name}!{name}", read, archive.meter, "zip", None)
            for chunk in content:
                archive.meter.expand(len(chunk))
    except DAMAGE:
        pass
    yield _failed(archive, archive.name, _damaged("zip", cause))


def _is_wanted(name: str) -> bool:
    return is_visible(part for part in name.split("/") if part not in (".", ".."))


def _failed(archive: Member, name: str, error: UnreadableError) -> Member:
    def fail() -> bytes:
        raise error

    return Member(name, fail, archive.meter, "archive", None)


def _damaged(packing: str, error: Exception) -> UnreadableError:
    return CutShortError(f"damaged {packing} file, unread from here on: {first_sentence(error)}")
