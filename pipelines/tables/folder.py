"""An output folder: its tables, its state, and the commit that changes both as one."""

import fcntl
import os
import shutil
import sqlite3
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.state.database import open_database
from schemas.errors import GistlineError
from schemas.rows import Row, Table
from schemas.tables import SCHEMAS


class OutputFolder:
    def __init__(self, path: Path, db: sqlite3.Connection) -> None:
        self.path = path
        self.db = db
        self.staging = path / "_state" / "staging"

    @contextmanager
    def commit(self) -> Iterator[list[Row]]:
        """Commit the block's changes to `db` and the rows that it adds to the list, or neither."""
        rows: list[Row] = []
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield rows
            # 1. Write and sync the files where no reader looks.
            for table in SCHEMAS:
                if own := [row for row in rows if row.table == table]:
                    self._stage(table, own)
        # 2. Leaving the block committed the state and the files' names. 3. Make them visible.
        self._publish()

    def recover(self) -> None:
        """Finish the last commit if it was cut short, and drop the files of one that failed."""
        for folder in (self.staging, *(self.path / table for table in SCHEMAS)):
            folder.mkdir(exist_ok=True)
        self._publish()
        shutil.rmtree(self.staging)
        self.staging.mkdir()
        for folder in (self.staging.parent, self.path):
            _sync(folder)
        with self.commit():
            for table in SCHEMAS:
                if not any((self.path / table).glob("*.parquet")):
                    self._stage(table, [])  # Readers take the schema from a file.

    def _stage(self, table: Table, rows: Sequence[Row]) -> None:
        name = f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{uuid.uuid4().hex[:8]}"
        content = pa.Table.from_pylist([row.model_dump() for row in rows], schema=SCHEMAS[table])
        with (self.staging / name).open("wb") as file:
            pq.write_table(content, file, compression="zstd")
        _sync(self.staging / name)
        _sync(self.staging)
        self.db.execute("INSERT INTO staged_files VALUES (?, ?)", (name, table))

    def _publish(self) -> None:
        staged = self.db.execute("SELECT name, table_name FROM staged_files").fetchall()
        for name, table in staged:
            if (self.staging / name).exists():
                (self.staging / name).rename(self.path / table / f"{name}.parquet")
            _sync(self.path / table)
        if staged:
            self.db.execute("DELETE FROM staged_files")


@contextmanager
def open_output(path: Path) -> Iterator[OutputFolder]:
    """Become the folder's only writer. A failure of its disk becomes a `GistlineError`."""
    state = path / "_state" / "state.sqlite"
    try:
        with ExitStack() as stack:
            if not state.exists() and any(any((path / t).glob("*.parquet")) for t in SCHEMAS):
                raise GistlineError(
                    f"{path} holds tables but not their state, {state}. Restore it, or choose "
                    "another --out: without it, new rows could not be ranked against the old."
                )
            state.parent.mkdir(parents=True, exist_ok=True)
            lock = stack.enter_context((state.parent / "lock").open("w"))
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise GistlineError(
                    f"Another Gistline process is writing to {path}. Stop it, or choose another "
                    "--out."
                ) from None
            folder = OutputFolder(path, stack.enter_context(open_database(state)))
            folder.recover()
            yield folder
    except (OSError, sqlite3.DatabaseError) as error:
        cause = getattr(error, "strerror", None) or error
        raise GistlineError(
            f"Cannot write to {path}: {cause}. What was committed is safe; mend the cause and "
            "run the command again."
        ) from None


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
