"""Write a table's Parquet files."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from gistline.schemas.rows import Row, Table
from gistline.schemas.tables import SCHEMAS

_ROW_GROUP_BYTES = 16 * 2**20  # In memory.


def write_rows(table: Table, rows: Sequence[Row], file: IO[bytes]) -> None:
    content = pa.Table.from_pylist([row.model_dump() for row in rows], schema=SCHEMAS[table])
    pq.write_table(content, file, compression="zstd")


def write_batches(
    table: Table, rows: Iterable[pa.RecordBatch], metadata: dict[bytes, bytes], target: Path
) -> None:
    """Write and sync a file of any size."""
    with (
        target.open("wb") as file,
        pq.ParquetWriter(file, SCHEMAS[table], compression="zstd") as writer,
    ):
        for group in _row_groups(rows):
            writer.write_table(pa.Table.from_batches(group))
        writer.add_key_value_metadata(metadata)
    sync(target)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _row_groups(rows: Iterable[pa.RecordBatch]) -> Iterator[list[pa.RecordBatch]]:
    group, size = [], 0
    for batch in rows:
        group.append(batch)
        size += batch.nbytes
        if size >= _ROW_GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group
