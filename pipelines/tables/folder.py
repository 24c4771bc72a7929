"""An output folder: its tables, its state, and the commit that changes both as one."""

import shutil
import sqlite3
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from gistline.pipelines.state.database import open_database, state_in
from gistline.pipelines.tables.lock import Role, writer_lock
from gistline.pipelines.tables.reading import refuse_newer_tables
from gistline.pipelines.tables.upgrade import upgrade_tables
from gistline.pipelines.tables.writing import sync, write_rows
from gistline.schemas.errors import GistlineError, WriteError
from gistline.schemas.rows import Row, Table
from gistline.schemas.tables import SCHEMAS


class Replacement(NamedTuple):
    """A staged file that takes the place of visible ones."""

    table: Table
    name: str
    replaced: list[str]


class OutputFolder:
    def __init__(self, path: Path, db: sqlite3.Connection) -> None:
        self.path = path
        self.db = db
        self.staging = path / "_state" / "staging"
        self.committed_at = 0.0
        self._is_published = False
        self._staged: list[Path] = []
        self._doubtful: list[Path] = []

    @contextmanager
    def commit(self, replacements: Sequence[Replacement] = ()) -> Iterator[list[Row]]:
        """Commit the block's changes to `db` and the rows that it adds to the list, or neither.

        After a `WriteError` nothing has changed, and the block can be run again.
        """
        rows: list[Row] = []
        self._staged = [self.staging / replacement.name for replacement in replacements]
        with writing_to(self.path):
            try:
                self.publish()
                self.db.execute("BEGIN IMMEDIATE")
                for table in ("staged_files", "replaced_files"):
                    self.db.execute(f"DELETE FROM {table}")
                yield rows
                # 1. Write and sync the files where no reader looks.
                self._stage_all(rows, replacements)
                # 2. Commit the state and the files' names.
                self._commit_state()
            finally:
                self.db.rollback()
                _remove(self._staged)
        # 3. Make the files visible. If that fails, the next commit or start does it first.
        with suppress(OSError):
            self.publish()

    def publish(self) -> None:
        """Finish the last commit. A merged file appears before those that it replaces go."""
        if self._is_published:
            return
        staged = self.db.execute("SELECT name, table_name FROM staged_files").fetchall()
        for name, table in staged:
            if (self.staging / name).exists():
                (self.staging / name).rename(self.path / table / f"{name}.parquet")
            sync(self.path / table)
        replaced = self.db.execute("SELECT name, table_name FROM replaced_files").fetchall()
        _remove([self.path / table / name for name, table in replaced])
        for table in {table for _, table in replaced}:
            sync(self.path / table)
        self._is_published = True

    def recover(self) -> None:
        """Finish the last commit if it was cut short, and drop the files of one that failed."""
        for folder in (self.staging, *(self.path / table for table in SCHEMAS)):
            folder.mkdir(exist_ok=True)
        self.publish()
        shutil.rmtree(self.staging)
        self.staging.mkdir()
        for folder in (self.staging.parent, self.path):
            sync(folder)
        with self.commit():
            for table in SCHEMAS:
                if not any((self.path / table).glob("*.parquet")):
                    self._stage(table, [])  # Readers take the schema from a file.

    def _stage_all(self, rows: Sequence[Row], replacements: Sequence[Replacement]) -> None:
        for table in SCHEMAS:
            if own := [row for row in rows if row.table == table]:
                self._stage(table, own)
        for table, name, replaced in replacements:
            self.db.execute("INSERT INTO staged_files VALUES (?, ?)", (name, table))
            names = [(old, table) for old in replaced]
            self.db.executemany("INSERT INTO replaced_files VALUES (?, ?)", names)
        for path in [*self._staged, self.staging] if self._staged else ():
            sync(path)

    def _stage(self, table: Table, rows: Sequence[Row]) -> None:
        name = file_name()
        self._staged.append(self.staging / name)
        self.db.execute("INSERT INTO staged_files VALUES (?, ?)", (name, table))
        with (self.staging / name).open("wb") as file:
            write_rows(table, rows, file)

    def _commit_state(self) -> None:
        now = time.time()
        self.db.execute("REPLACE INTO last_commit VALUES (1, ?)", (now,))
        staged, self._staged = self._staged, []
        try:
            self.db.commit()
        except sqlite3.Error:
            # It may have reached the disk all the same. Its files stay until another commit has.
            self._doubtful += staged
            raise
        self.committed_at, self._is_published = now, False
        with suppress(OSError):
            _remove(self._doubtful)


@contextmanager
def open_output(path: Path, role: Role = "job") -> Iterator[OutputFolder]:
    """Become the folder's only writer, and upgrade it. A failing disk becomes a `WriteError`."""
    state = state_in(path)
    with writing_to(path), ExitStack() as stack:
        if not state.exists() and any(any((path / t).glob("*.parquet")) for t in SCHEMAS):
            raise GistlineError(
                f"{path} holds tables but not their state, {state}. Restore it, or choose "
                "another --out: without it, new rows could not be ranked against the old."
            )
        state.parent.mkdir(parents=True, exist_ok=True)
        stack.enter_context(writer_lock(path, role))
        folder = OutputFolder(path, stack.enter_context(open_database(state)))
        refuse_newer_tables(path)
        folder.recover()
        upgrade_tables(path, folder.staging)
        yield folder
        folder.publish()


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        cause = getattr(error, "strerror", None) or error
        raise WriteError(f"Cannot write to {path}: {cause}. What was committed is safe.") from None
    except sqlite3.DatabaseError as error:
        raise GistlineError(
            f"The state in {path / '_state'} is damaged: {error}. Restore the folder from a "
            "backup, or choose another --out."
        ) from None


def file_name(moment: str | None = None) -> str:
    """Names sort by when their first row was written."""
    return f"{moment or format(datetime.now(UTC), '%Y%m%dT%H%M%S%f')}-{uuid.uuid4().hex[:8]}"


def _remove(files: list[Path]) -> None:
    while files:
        files.pop().unlink(missing_ok=True)
