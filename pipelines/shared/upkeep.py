"""Merge a shared folder's small files and purge its deleted text, beside a running job."""

import logging
import tempfile
from pathlib import Path

from gistline.pipelines.shared.copies import on_this_machine
from gistline.pipelines.shared.folder import SharedFolder, erasures_in
from gistline.pipelines.tables.compaction import grouped, rewrite
from gistline.pipelines.tables.folder import writing_to
from gistline.pipelines.tables.reading import snapshot, table_files
from gistline.pipelines.tally import counted
from gistline.schemas.tables import SCHEMAS

log = logging.getLogger(__name__)


def compact_shared(folder: SharedFolder) -> None:
    """Workers only add files, so this needs no lock against them.

    The notes are kept: a worker that starts over may write a deleted text again.
    """
    if marker := folder.marker():
        folder.upgrade(marker)
    storage, notes = folder.storage, folder.notes()
    with (
        on_this_machine(storage.address, SCHEMAS) as copy,
        tempfile.TemporaryDirectory(prefix="gistline-") as staging,
        writing_to(Path(staging)),
    ):
        before, plan = 0, {}
        for table in SCHEMAS:
            listed, current = table_files(copy / table), list(snapshot(copy, table))
            before += len(listed)
            plan[table] = grouped(current, thorough=True)
            for file in set(listed).difference(current):  # An earlier run was cut short.
                storage.remove(f"{table}/{file.name}")
        erasures = erasures_in(list(notes.values()))
        for table, name, replaced in rewrite(plan, erasures, Path(staging)):
            storage.upload(Path(staging, name), f"{table}/{name}.parquet")
            for old in replaced:
                storage.remove(f"{table}/{old}")
    if len(notes) > 1:
        folder.add_notes(list(notes.values()))
        for name in notes:
            storage.remove(name)
    after = counted(sum(len(storage.names(table)) for table in SCHEMAS), "file")
    log.info("Compacted: %s in place of %s, and no deleted text.", after, f"{before:,}")
