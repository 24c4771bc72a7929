"""Check that one machine's state belongs with its tables. The state lists the files it committed.

With another state, rows would be written twice or not at all, and deleted issues would return.
"""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress

from gistline.pipelines.storage.files import Storage
from gistline.pipelines.storage.state.database import STATE, transaction
from gistline.pipelines.storage.tables.reading import TableFile, table_files
from gistline.schemas.errors import GistlineError
from gistline.schemas.rows import Table
from gistline.schemas.tables import ID_COLUMNS, SCHEMAS

_HEADERS: dict[Table, str] = {"titles": "issues", "summaries": "threads"}
_WRITTEN = {"titles": "current_row IS NOT NULL", "summaries": "revision > 0"}

Files = Iterable[tuple[str, str]]
"""Each one's name and table."""


def mismatch(folder: object, cause: str, state: str = STATE) -> GistlineError:
    return GistlineError(
        f"{folder}/{state} does not belong with the tables beside it: {cause}. Restore the whole "
        "folder from one backup, or read the input again into another --out. `gistline export` "
        "still prints the rows that are here."
    )


class Inventory:
    def __init__(self, storage: Storage, db: sqlite3.Connection) -> None:
        self._storage = storage
        self._db = db

    def check(self, staged: Files) -> None:
        """Call it before anything is changed. `staged` are committed, and not yet published."""
        files = {table: table_files(self._storage, table) for table in SCHEMAS}
        present: set[tuple[str, str]] = {
            (file.name, table) for table in files for file in files[table]
        }
        present |= {(f"{name}.parquet", table) for name, table in staged}
        if not self._db.execute("SELECT 1 FROM sqlite_master WHERE name = 'inventory'").fetchone():
            self._adopt(files, present)
            return
        listed = set(self._db.execute("SELECT * FROM inventory"))
        known = listed | set(self._db.execute("SELECT * FROM replaced_files"))
        for file in (file for own in files.values() for file in own):
            if (file.name, file.table) not in known and _has_rows(file):
                raise mismatch(self._storage, f"it did not write {file.path}")
        for table in ID_COLUMNS:  # Old files may have been pruned, and rejects cleared away.
            newest = max((own for own in listed if own[1] == table), default=None)
            if newest and newest not in present:
                raise mismatch(self._storage, f"it wrote {table}/{newest[0]}, which is gone")

    def note(self, added: Files, removed: Files) -> None:
        """As part of a commit."""
        self._db.executemany("INSERT OR IGNORE INTO inventory VALUES (?, ?)", added)
        self._db.executemany("DELETE FROM inventory WHERE (name, table_name) = (?, ?)", removed)

    def _adopt(self, files: dict[Table, list[TableFile]], present: set[tuple[str, str]]) -> None:
        """A state that is new, or of format 1, has no list. It must know the newest rows."""
        filled = {table: next(filter(_has_rows, files[table][::-1]), None) for table in files}
        is_new = not self._db.execute("SELECT 1 FROM last_commit").fetchone()
        if is_new and any(filled.values()):
            raise mismatch(self._storage, "it is empty")
        awaited = {table for (table,) in self._db.execute("SELECT table_name FROM staged_files")}
        for table, headers in _HEADERS.items():
            written = f"SELECT 1 FROM {headers} WHERE {_WRITTEN[table]}"
            if newest := filled[table]:
                self._check_rows(newest)
            elif table not in awaited and self._db.execute(written).fetchone():
                raise mismatch(self._storage, f"the rows that it wrote to {table} are gone")
        with transaction(self._db):
            self._db.execute("CREATE TABLE inventory (name, table_name, UNIQUE (name, table_name))")
            self.note(present, self._db.execute("SELECT * FROM replaced_files").fetchall())
            empty = (f for own in files.values() for f in own[:1] if not _has_rows(f))
            self.note([], [(file.name, file.table) for file in empty])

    def _check_rows(self, file: TableFile) -> None:
        query = f"SELECT 1 FROM {_HEADERS[file.table]} WHERE id = ? AND revision >= ?"
        for batch in file.batches():
            ids, revisions = (batch[n].to_pylist() for n in (ID_COLUMNS[file.table], "revision"))
            for row in zip(ids, revisions, strict=True):
                if not self._db.execute(query, row).fetchone():
                    raise mismatch(self._storage, f"it did not write {file.path}")


def _has_rows(file: TableFile) -> bool:
    """A damaged file is left for its readers to report."""
    with suppress(GistlineError):
        return any(map(len, file.batches()))
    return False
