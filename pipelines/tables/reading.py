"""Read a table's current rows. This needs no lock and no state, so it works while a job runs."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from schemas.errors import GistlineError, refuse_newer_format
from schemas.rows import Table
from schemas.tables import FORMAT_KEY, FORMAT_VERSION, ID_COLUMNS


def current_rows(
    folder: Path, table: Table, since: datetime | None = None
) -> Iterator[dict[str, Any]]:
    """Each id's row of highest revision, or every reject, in the order of their writing.

    `since` keeps the rows processed at or after it. Memory holds one number an id.
    """
    if not (folder / table).is_dir():
        raise GistlineError(
            f"{folder} has no {table} table. Name the folder that was given to --out."
        )
    files = sorted((folder / table).glob("*.parquet"))
    rows = _newest(files, ID_COLUMNS[table]) if table in ID_COLUMNS else _rows(files)
    return (row for row in rows if since is None or row["processed_at"] >= since)


def _newest(files: list[Path], key: str) -> Iterator[dict[str, Any]]:
    highest: dict[str, int] = {}
    for row in _rows(files, [key, "revision"]):
        highest[row[key]] = max(row["revision"], highest.get(row[key], 0))
    for row in _rows(files):
        if highest.get(row[key]) == row["revision"]:
            del highest[row[key]]  # Two rows of one revision are interchangeable.
            yield row


def _rows(files: list[Path], columns: list[str] | None = None) -> Iterator[dict[str, Any]]:
    for path in files:
        try:
            with pq.ParquetFile(path) as file:
                _check_version(path, file.schema_arrow.metadata or {})
                for batch in file.iter_batches(batch_size=1024, columns=columns):
                    yield from batch.to_pylist()
        except (OSError, pa.ArrowException) as error:
            raise GistlineError(f"Cannot read {path}: {error}") from None


def _check_version(path: Path, metadata: dict[bytes, bytes]) -> None:
    version = metadata.get(FORMAT_KEY, b"")
    if not version.isdigit():
        raise GistlineError(f"{path} was not written by Gistline. Move it out of the table.")
    refuse_newer_format(path, int(version), FORMAT_VERSION)
