"""The layout of a shared folder. Its tables are those of any output folder."""

import io
import os
import tempfile
import zlib
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from gistline.pipelines.settings import is_uri
from gistline.pipelines.shared.storage import Storage
from gistline.pipelines.state.database import memory_database
from gistline.pipelines.state.erasures import Erasures, ErasureStore, Note
from gistline.pipelines.tables.folder import file_name, writing_to
from gistline.pipelines.tables.upgrade import announce, is_outdated, write_upgraded
from gistline.pipelines.tables.writing import write_rows
from gistline.schemas.errors import GistlineError, UsageError, refuse_newer_format
from gistline.schemas.rows import Row, Table
from gistline.schemas.tables import FORMAT_VERSION, SCHEMAS

DEFAULT_SHARDS = 32
NOTES = "_state/notes"
_MARKER = "_state/shared.json"

Driver = Literal["backfill", "stream"]
M = TypeVar("M", bound=BaseModel)


class _Versioned(BaseModel):
    format_version: int = FORMAT_VERSION


class Marker(_Versioned):
    driver: Driver
    shards: int
    run: int = 0
    """The number of the last backfill. It orders the events that name no time."""
    unfinished: str | None = None
    """That backfill's input, until it is done."""
    tables_version: int = 1
    """The format that every file of the tables has reached. It lags while they are upgraded."""


@dataclass(frozen=True)
class SharedFolder:
    storage: Storage

    @classmethod
    def found_at(cls, address: str) -> "SharedFolder | None":
        """None for a path that is no shared folder."""
        folder = cls(Storage.at(address))
        may_be = is_uri(address) or os.path.isfile(f"{address}/{_MARKER}")
        return folder if may_be and (folder.marker() or is_uri(address)) else None

    def marker(self) -> Marker | None:
        """None unless a cluster's driver has claimed the folder."""
        if versioned := self.load(_MARKER, _Versioned):
            refuse_newer_format(self.storage, versioned.format_version, FORMAT_VERSION)
        return self.load(_MARKER, Marker)

    def claim(self, driver: Driver, shards: int | None) -> Marker:
        """Each driver keeps its state in its own way, so a folder belongs to one of them."""
        marker = self.marker()
        if marker is None and any(map(self.storage.names, SCHEMAS)):
            raise GistlineError(
                f"{self.storage} holds tables that no cluster wrote. Choose another --out: "
                "a cluster cannot use one machine's state."
            )
        marker = marker or Marker(
            driver=driver, shards=shards or DEFAULT_SHARDS, tables_version=FORMAT_VERSION
        )
        if marker.driver != driver:
            raise GistlineError(
                f"{self.storage} belongs to a cluster's {marker.driver}. Choose another --out. To "
                "give a stream an archive, send it with `gistline publish`."
            )
        if shards not in (None, marker.shards):
            raise UsageError(f"{self.storage} has {marker.shards} shards. Leave out --shards.")
        self.save(marker := self.upgrade(marker))
        for table in SCHEMAS:
            if not self.storage.names(table):
                self.append(table, [])  # Readers take the schema from a file.
        return marker

    def upgrade(self, marker: Marker) -> Marker:
        """Shut older releases out, and then rewrite their files. After a kill, call it again."""
        if marker.tables_version < FORMAT_VERSION:
            announce(self.storage)
            self.save(marker := marker.model_copy(update={"format_version": FORMAT_VERSION}))
            for table in SCHEMAS:
                for name in reversed(self.storage.names(table)):
                    self.upgrade_file(table, f"{table}/{name}")
            self.save(marker := marker.model_copy(update={"tables_version": FORMAT_VERSION}))
        return marker

    def upgrade_file(self, table: Table, name: str) -> None:
        with (
            writing_to(Path(tempfile.gettempdir())),
            tempfile.TemporaryDirectory(prefix="gistline-") as scratch,
        ):
            old, new = Path(scratch, Path(name).name), Path(scratch, ".upgraded")
            if self.storage.download(name, old) and is_outdated(old):
                write_upgraded(table, old, new)
                self.storage.upload(new, name)

    def save(self, marker: Marker) -> None:
        self.storage.write(_MARKER, marker.model_dump_json().encode())

    def append(self, table: Table, rows: Sequence[Row]) -> None:
        write_rows(table, rows, content := io.BytesIO())
        self.storage.write(f"{table}/{file_name()}.parquet", content.getvalue())

    def add_notes(self, notes: Sequence[Note]) -> None:
        if any(notes):
            self.storage.write(
                f"{NOTES}/{file_name()}.json", joined(notes).model_dump_json().encode()
            )

    def notes(self) -> dict[str, Note]:
        """All of them, even while a compaction merges them."""
        found: dict[str, Note] = {}
        while unread := {f"{NOTES}/{name}" for name in self.storage.names(NOTES)} - found.keys():
            found |= {name: self.load(name, Note) or Note() for name in unread}
        return found

    def load(self, name: str, kind: type[M]) -> M | None:
        content = self.storage.read(name)
        try:
            return None if content is None else kind.model_validate_json(content)
        except ValidationError:
            raise GistlineError(
                f"{self.storage}/{name} is damaged. Restore it from a backup."
            ) from None


def shard_of(key: str, shards: int) -> int:
    return zlib.crc32(key.encode()) % shards


def joined(notes: Sequence[Note]) -> Note:
    return Note(
        deletions=sorted({deletion for note in notes for deletion in note.deletions}),
        rejects=sorted({reject for note in notes for reject in note.rejects}),
    )


def erasures_in(notes: Sequence[Note]) -> Erasures:
    with closing(memory_database()) as db:
        store = ErasureStore(db)
        store.restore(joined(notes))
        return store.pending()
