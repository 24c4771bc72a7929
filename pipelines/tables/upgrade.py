"""Rewrite the files of an older format, so that all the files of a table have one schema.

A file is replaced under its own name in one atomic step, so no row is ever missing or there twice.
The newest goes first: DuckDB takes a table's columns from its first file, and allows later files
to have more of them but not fewer.
"""

import logging
from contextlib import suppress
from pathlib import Path

from gistline.pipelines.tables.reading import batches, metadata, table_files
from gistline.pipelines.tables.writing import sync, write_batches
from gistline.schemas.errors import GistlineError
from gistline.schemas.rows import Table
from gistline.schemas.tables import FORMAT_KEY, FORMAT_VERSION, REPLACES_KEY, SCHEMAS

log = logging.getLogger(__name__)


def upgrade_tables(folder: Path, staging: Path) -> None:
    """For the writer of a folder on this machine. After a kill, the next one goes on."""
    files = [(t, f) for t in SCHEMAS for f in reversed(table_files(folder / t)) if is_outdated(f)]
    if files:
        announce(folder)
    for table, file in files:
        write_upgraded(table, file, staging / file.stem)
        (staging / file.stem).replace(file)
        sync(file.parent)


def announce(folder: object) -> None:
    log.info(
        "Upgrading %s to format version %d. Older releases cannot use it from now on.",
        folder,
        FORMAT_VERSION,
        extra={"event": "upgrade"},
    )


def is_outdated(file: Path) -> bool:
    """A file that cannot be read is left for readers and compaction to report."""
    with suppress(GistlineError):
        return int(metadata(file)[FORMAT_KEY]) < FORMAT_VERSION
    return False


def write_upgraded(table: Table, file: Path, target: Path) -> None:
    kept = {key: value for key, value in metadata(file).items() if key == REPLACES_KEY}
    write_batches(table, batches(table, file), kept, target)
