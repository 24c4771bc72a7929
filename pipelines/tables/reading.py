"""Read a table's current rows. This needs no lock and no state, so it works while a job runs."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from gistline.schemas.errors import GistlineError, refuse_newer_format
from gistline.schemas.rows import ROWS, Table
from gistline.schemas.tables import FORMAT_KEY, FORMAT_VERSION, ID_COLUMNS, REPLACES_KEY, SCHEMAS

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
    rows = _newest(table, files) if table in ID_COLUMNS else _rows(table, files)
    return (row for row in rows if since is None or row["processed_at"] >= since)


def table_files(folder: Path) -> list[Path]:
    """Oldest first. A hidden file, such as one that a copy from macOS leaves, is none of them."""
    return sorted(folder.glob("[!._]*.parquet"))


def batches(
    table: Table, path: Path, columns: list[str] | None = None, content: pa.Buffer | None = None
) -> Iterator[pa.RecordBatch]:
    """In today's schema. Columns that an older format lacks have their defaults."""
    schema = SCHEMAS[table]
    with _opened(path, content) as file:
        stored, wanted = list(file.schema_arrow), columns or schema.names
        if all(schema.field(name) in stored for name in wanted):
            yield from file.iter_batches(_ROWS_PER_BATCH, columns=columns, use_threads=False)
            return
        for batch in file.iter_batches(_ROWS_PER_BATCH, use_threads=False):
            rows = [ROWS[table].model_validate(row).model_dump() for row in batch.to_pylist()]
            yield pa.RecordBatch.from_pylist(rows, schema).select(wanted)


def metadata(path: Path, content: pa.Buffer | None = None) -> dict[bytes, bytes]:
    with _opened(path, content) as file:
        return dict(file.metadata.metadata)


def refuse_newer_tables(folder: Path) -> None:
    """A later release would have written the newest file."""
    for table in SCHEMAS:
        for path in table_files(folder / table)[-1:]:
            metadata(path)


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
        replaced.update(json.loads(metadata(path, content).get(REPLACES_KEY, b"[]")))
    return {path: content for path, content in files.items() if path.name not in replaced}


def _mapped(path: Path) -> pa.Buffer:
    if path.is_symlink() and not path.exists():
        raise OSError("it is a link to nothing")
    with pa.memory_map(str(path)) as file:
        return file.read_buffer()


def _newest(table: Table, files: Snapshot) -> Iterator[dict[str, Any]]:
    key = ID_COLUMNS[table]
    highest: dict[str, int] = {}
    for row in _rows(table, files, [key, "revision"]):
        highest[row[key]] = max(row["revision"], highest.get(row[key], 0))
    for path, content in files.items():
        for batch in batches(table, path, content=content):
            versions = zip(batch[key].to_pylist(), batch["revision"].to_pylist(), strict=True)
            # Two rows of one revision are interchangeable, so the first is taken.
            current = [
                highest.get(k) == revision and bool(highest.pop(k)) for k, revision in versions
            ]
            yield from batch.filter(pa.array(current, pa.bool_())).to_pylist()


def _rows(
    table: Table, files: Snapshot, columns: list[str] | None = None
) -> Iterator[dict[str, Any]]:
    for path, content in files.items():
        for batch in batches(table, path, columns, content):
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
    except ValidationError:
        raise GistlineError(f"{path} has another table's columns. Move it out.") from None
