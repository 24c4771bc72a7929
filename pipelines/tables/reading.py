"""Read a table's current rows. This needs no lock and no state, so it works while a job runs."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from schemas.errors import GistlineError, refuse_newer_format
from schemas.rows import Table
from schemas.tables import FORMAT_KEY, FORMAT_VERSION, ID_COLUMNS, REPLACES_KEY, SCHEMAS

_ROWS_PER_BATCH = 256  # The row of a long thread lists thousands of comment ids.

Snapshot = dict[Path, pa.Buffer]
"""A table's files, mapped into memory. They stay readable when compaction removes them."""


def current_rows(
    folder: Path, table: Table, since: datetime | None = None
) -> Iterator[dict[str, Any]]:
    """Each id's row of highest revision, or every reject, in the order of their writing.

    `since` keeps the rows processed at or after it. Memory holds one number an id.
    """
    files = snapshot(folder, table)
    rows = _newest(files, ID_COLUMNS[table]) if table in ID_COLUMNS else _rows(files)
    return (row for row in rows if since is None or row["processed_at"] >= since)


def table_files(folder: Path) -> list[Path]:
    """Oldest first. A hidden file, such as one that a copy from macOS leaves, is none of them."""
    return sorted(folder.glob("[!._]*.parquet"))


def batches(
    path: Path, columns: list[str] | None = None, content: pa.Buffer | None = None
) -> Iterator[pa.RecordBatch]:
    with _opened(path, content) as file:
        yield from file.iter_batches(_ROWS_PER_BATCH, columns=columns, use_threads=False)


def refuse_newer_tables(folder: Path) -> None:
    """A later release would have written the newest file."""
    for table in SCHEMAS:
        for path in table_files(folder / table)[-1:]:
            with _opened(path):
                pass


def snapshot(folder: Path, table: Table) -> Snapshot:
    """Each row is in it once, even while a compaction runs."""
    if not (folder / table).is_dir():
        raise GistlineError(
            f"{folder} has no {table} table. Name the folder that was given to --out."
        )
    files: Snapshot = {}
    while (listed := table_files(folder / table)) != list(files):
        known, files = files, {}
        for path in listed:
            with _reading(path), suppress(FileNotFoundError):
                files[path] = known[path] if path in known else _mapped(path)
    replaced = set()
    for path, content in files.items():
        with _opened(path, content) as file:
            replaced.update(json.loads(file.metadata.metadata.get(REPLACES_KEY, b"[]")))
    return {path: content for path, content in files.items() if path.name not in replaced}


def _mapped(path: Path) -> pa.Buffer:
    if path.is_symlink() and not path.exists():
        raise OSError("it is a link to nothing")
    with pa.memory_map(str(path)) as file:
        return file.read_buffer()


def _newest(files: Snapshot, key: str) -> Iterator[dict[str, Any]]:
    highest: dict[str, int] = {}
    for row in _rows(files, [key, "revision"]):
        highest[row[key]] = max(row["revision"], highest.get(row[key], 0))
    for path, content in files.items():
        for batch in batches(path, content=content):
            versions = zip(batch[key].to_pylist(), batch["revision"].to_pylist(), strict=True)
            # Two rows of one revision are interchangeable, so the first is taken.
            current = [
                highest.get(k) == revision and bool(highest.pop(k)) for k, revision in versions
            ]
            yield from batch.filter(pa.array(current, pa.bool_())).to_pylist()


def _rows(files: Snapshot, columns: list[str] | None = None) -> Iterator[dict[str, Any]]:
    for path, content in files.items():
        for batch in batches(path, columns, content):
            yield from batch.to_pylist()


@contextmanager
def _opened(path: Path, content: pa.Buffer | None = None) -> Iterator[pq.ParquetFile]:
    source = path if content is None else pa.BufferReader(content)
    with _reading(path), pq.ParquetFile(source, pre_buffer=False) as file:
        version = (file.metadata.metadata or {}).get(FORMAT_KEY, b"")
        if not version.isdigit():
            raise GistlineError(f"{path} was not written by Gistline. Move it out of the table.")
        refuse_newer_format(path, int(version), FORMAT_VERSION)
        yield file


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        raise GistlineError(f"Cannot read {path}: {error}") from None
