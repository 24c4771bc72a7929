"""The one commit, which changes a folder's state and its tables together.

1. New files are staged where no reader looks.
2. The state is made durable in one atomic step, with those files' names in it.
3. The files are published: moved into their tables.

After a crash, the next writer finishes step 3 for the names in the state and drops any other file.
"""

import io
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from gistline.pipelines.storage.files import Disk, Storage
from gistline.pipelines.storage.inventory import Inventory, mismatch
from gistline.pipelines.storage.lock import Role, writer_lock
from gistline.pipelines.storage.state.database import STATE, open_database, transaction, writing_to
from gistline.pipelines.storage.tables.reading import table_files
from gistline.pipelines.storage.tables.upgrade import upgrade_tables
from gistline.pipelines.storage.tables.writing import file_name, write_rows
from gistline.schemas.errors import WriteError
from gistline.schemas.rows import Row, Table
from gistline.schemas.tables import SCHEMAS

STAGING = "_state/staging"
SCRATCH = "_state/scratch"
"""For whatever one machine's job needs on disk for a moment. Each start empties it."""

Names = Sequence[tuple[str, Table]]


class Staged(NamedTuple):
    """A file in the staging folder, and the visible files whose place it takes."""

    table: Table
    name: str
    replaced: Sequence[str] = ()


class Committer(Protocol):
    db: sqlite3.Connection

    def commit(self) -> AbstractContextManager[list[Row]]:
        """Keep the block's changes to `db` and the rows that it adds to the list, or neither."""


class FolderWriter:
    def __init__(
        self,
        storage: Storage,
        db: sqlite3.Connection,
        staging: str = STAGING,
        store_state: Callable[[], None] | None = None,
    ) -> None:
        """If `db` is a working copy, `store_state` is what makes it durable."""
        self.storage = storage
        self.db = db
        self.staging = staging
        self.committed_at = 0.0
        self.inventory: Inventory | None = None
        self._store_state = store_state
        self._is_published = False
        self._doubtful: list[Staged] = []

    @contextmanager
    def commit(self, staged: Sequence[Staged] = ()) -> Iterator[list[Row]]:
        """`staged` files are written already. After a `WriteError`, run the block again."""
        rows: list[Row] = []
        files = list(staged)
        try:
            with writing_to(self.storage):
                self.publish()
                with transaction(self.db):
                    yield rows
                    self._stage_all(rows, files)
                    # From here on the state may name them, whatever fails.
                    self._doubtful, earlier, files = [*self._doubtful, *files], self._doubtful, []
                self._finish_state()
        finally:
            self._drop(files)
        self._doubtful = []
        self._drop(earlier)
        with suppress(WriteError):  # The next commit or start does it first.
            self.publish()

    def publish(self) -> None:
        """Finish the last commit."""
        if not self._is_published:
            replaced = self.db.execute("SELECT name, table_name FROM replaced_files").fetchall()
            publish(self.storage, self.staging, self.unpublished(), replaced)
            self._is_published = True

    def unpublished(self) -> Names:
        """The last commit's files that are still staged."""
        present = self.storage.sizes(self.staging)
        names = self.db.execute("SELECT name, table_name FROM staged_files")
        return [(name, table) for name, table in names if name in present]

    def recover(self) -> None:
        """Finish the last commit if it was cut short, and drop the files of one that failed."""
        self.publish()
        self.storage.clear(self.staging)

    def _stage_all(self, rows: Sequence[Row], files: list[Staged]) -> None:
        for table in SCHEMAS:
            if own := [row for row in rows if row.table == table]:
                files.append(Staged(table, file_name()))
                self._stage(files[-1], own)
        if files:
            self.storage.sync(self.staging)
        replaced = [(name, file.table) for file in files for name in file.replaced]
        for listing, names in (
            ("staged", [(f.name, f.table) for f in files]),
            ("replaced", replaced),
        ):
            self.db.execute(f"DELETE FROM {listing}_files")
            self.db.executemany(f"INSERT INTO {listing}_files VALUES (?, ?)", names)
        if self.inventory:
            self.inventory.note([(f"{file.name}.parquet", file.table) for file in files], replaced)
        self.db.execute("REPLACE INTO last_commit VALUES (1, ?)", (time.time(),))

    def _stage(self, file: Staged, rows: Sequence[Row]) -> None:
        with self.storage.creating(f"{self.staging}/{file.name}") as target:
            write_rows(file.table, rows, target)

    def _finish_state(self) -> None:
        if self._store_state:
            self._store_state()
        self.committed_at, self._is_published = time.time(), False

    def _drop(self, files: Sequence[Staged]) -> None:
        with suppress(WriteError):
            for file in files:
                self.storage.remove(f"{self.staging}/{file.name}")


def publish(storage: Storage, staging: str, staged: Names, replaced: Names) -> None:
    """A merged file appears before those that it replaces go."""
    for name, table in staged:
        storage.move(f"{staging}/{name}", f"{table}/{name}.parquet")
    for table in {table for _, table in (*staged, *replaced)}:
        storage.sync(table)
    for name, table in replaced:
        storage.remove(f"{table}/{name}")
    for table in {table for _, table in replaced}:
        storage.sync(table)


def add_empty_files(storage: Storage) -> None:
    """Readers take a table's schema from a file."""
    for table in SCHEMAS:
        if not table_files(storage, table):
            add_file(storage, table, [])


def add_file(storage: Storage, table: Table, rows: Sequence[Row]) -> None:
    """For rows that no state in the folder depends on, which need no commit."""
    write_rows(table, rows, content := io.BytesIO())
    storage.write(f"{table}/{file_name()}.parquet", content.getvalue())


@contextmanager
def open_writer(path: Path, role: Role = "job") -> Iterator[FolderWriter]:
    """Become the only writer of one machine's folder, and upgrade it."""
    disk = Disk(str(path.absolute()))
    with writing_to(path), ExitStack() as stack:
        has_state = disk.exists(STATE) and disk.path(STATE).stat().st_size > 0
        if not has_state and any(table_files(disk, table) for table in SCHEMAS):
            raise mismatch(disk, "it is empty" if disk.exists(STATE) else "it is gone")
        disk.path("_state").mkdir(parents=True, exist_ok=True)
        stack.enter_context(writer_lock(path, role))
        writer = FolderWriter(disk, stack.enter_context(open_database(disk.path(STATE))))
        for table in SCHEMAS:
            for file in table_files(disk, table)[-1:]:
                file.metadata()  # It refuses a later release's, which would be the newest.
        writer.inventory = Inventory(disk, writer.db)
        writer.inventory.check(writer.unpublished())
        writer.recover()
        for folder in (STAGING, SCRATCH):
            shutil.rmtree(disk.path(folder), ignore_errors=True)
            disk.path(folder).mkdir()
        add_empty_files(disk)
        for folder in ("_state", ""):
            disk.sync(folder)
        with writer.commit():
            pass
        upgrade_tables(disk, STAGING)
        yield writer
        writer.publish()
