"""A shard of a cluster's backfill. It works on a copy of its state, and commits now and then."""

import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gistline.pipelines.storage.commit import STAGING, FolderWriter
from gistline.pipelines.storage.files import map_file
from gistline.pipelines.storage.folder import SHARDS, Folder
from gistline.pipelines.storage.state.database import open_database, transaction, writing_to
from gistline.pipelines.storage.state.erasures import ErasureStore
from gistline.pipelines.storage.tables.reading import TableFile
from gistline.pipelines.storage.tables.redaction import purged_reject
from gistline.pipelines.storage.tables.upgrade import outdated, upgrade_file
from gistline.schemas.rows import RejectRow, Row, reject_key

_SECONDS_PER_COMMIT = 120.0  # Each uploads the whole state.
_ROWS_PER_COMMIT = 50_000


class ShardWriter:
    """It gathers many steps into one commit. A kill loses their rows and their state together."""

    def __init__(self, folder: Folder, number: int, db: sqlite3.Connection, scratch: Path) -> None:
        self.db = db
        self.has_deletions = False
        self._folder = folder
        self._number = number
        self._scratch = scratch
        self._writer = FolderWriter(folder.storage, db, f"{STAGING}/{number}", self._upload_state)
        self._gathered: list[Row] = []
        self._flushed_at = time.monotonic()

    def recover(self) -> None:
        storage, staging = self._folder.storage, self._writer.staging
        for name, table in self._writer.unpublished():  # An older release may have left them.
            if file := outdated(TableFile(storage, table, f"{staging}/{name}")):
                upgrade_file(file, staging)
        self._writer.recover()

    @contextmanager
    def commit(self) -> Iterator[list[Row]]:
        rows: list[Row] = []
        with writing_to(self._scratch), transaction(self.db):
            yield rows
        self._gathered += rows
        is_due = time.monotonic() - self._flushed_at >= _SECONDS_PER_COMMIT
        if is_due or len(self._gathered) >= _ROWS_PER_COMMIT:
            self.flush()

    def flush(self) -> None:
        """The deletions go to the folder's notes, where compaction finds all shards'."""
        with self._writer.commit() as rows:
            store = ErasureStore(self.db)
            doomed = store.pending().rejects
            rows += (_purged_if(row, doomed) for row in self._gathered)
            self._folder.add_notes([note := store.take()])
            self.has_deletions |= bool(note.deletions)
        self._writer.publish()

    def _upload_state(self) -> None:
        copy = self._scratch / "upload"
        copy.unlink(missing_ok=True)
        self.db.execute("VACUUM INTO ?", (str(copy),))
        self._folder.storage.write(_state_name(self._number), map_file(copy))
        self._gathered, self._flushed_at = [], time.monotonic()  # They are committed now.


@contextmanager
def open_shard(folder: Folder, number: int) -> Iterator[ShardWriter]:
    """What was done before a failure is committed too."""
    with (
        writing_to(tempfile.gettempdir()),
        tempfile.TemporaryDirectory(prefix="gistline-shard-") as scratch,
    ):
        state = Path(scratch, "state.sqlite")
        state.write_bytes(folder.storage.mapped(_state_name(number)) or b"")
        with open_database(state) as db:
            writer = ShardWriter(folder, number, db, Path(scratch))
            writer.recover()
            try:
                yield writer
            finally:
                writer.flush()


def _purged_if(row: Row, doomed: set[bytes]) -> Row:
    if isinstance(row, RejectRow) and reject_key(row.origin, row.payload) in doomed:
        return row.model_copy(update=purged_reject(row.reason))
    return row


def _state_name(number: int) -> str:
    return f"{SHARDS}/{number}.sqlite"
