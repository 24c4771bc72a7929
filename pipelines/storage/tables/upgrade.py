"""Rewrite the files of an older format, so that all the files of a table have one schema.

A file is replaced under its own name in one atomic step, so no row is ever missing or there twice.
The newest goes first: DuckDB takes a table's columns from its first file, and allows later files
to have more of them but not fewer.
"""

import logging
import uuid

from gistline.pipelines.storage.files import Disk, Storage
from gistline.pipelines.storage.tables.reading import TableFile, table_files
from gistline.pipelines.storage.tables.writing import write_batches
from gistline.schemas.errors import GistlineError, WriteError
from gistline.schemas.tables import FORMAT_KEY, FORMAT_VERSION, REPLACES_KEY, SCHEMAS

log = logging.getLogger(__name__)


def upgrade_tables(storage: Storage, staging: str) -> None:
    """After a kill, call it again."""
    files = (file for table in SCHEMAS for file in reversed(table_files(storage, table)))
    for number, file in enumerate(filter(None, map(outdated, files))):
        if not number:
            log.info(
                "Upgrading %s to format version %d. Older releases cannot use it from now on.",
                *(storage, FORMAT_VERSION),
                extra={"event": "upgrade"},
            )
        upgrade_file(file, staging)


def upgrade_file(file: TableFile, staging: str) -> None:
    kept = {key: value for key, value in file.metadata().items() if key == REPLACES_KEY}
    with file.storage.creating(staged := f"{staging}/upgraded-{uuid.uuid4().hex}") as target:
        write_batches(file.table, file.batches(), kept, target)
    file.storage.move(staged, file.path)
    file.storage.sync(file.path.rpartition("/")[0])


def outdated(file: TableFile) -> TableFile | None:
    """The file, held, if it needs the upgrade. A damaged one is left for its readers to report."""
    try:
        held = file.held()
        return held if held.columns() != SCHEMAS[file.table].names or _is_older(held) else None
    except GistlineError as error:
        if isinstance(error, WriteError) and not isinstance(file.storage, Disk):
            raise  # The server is away, and the file may be sound.
        return None


def _is_older(file: TableFile) -> bool:
    return int(file.metadata()[FORMAT_KEY]) < FORMAT_VERSION
