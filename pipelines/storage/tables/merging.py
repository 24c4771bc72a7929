"""Merge small files and rewrite those with deleted text. It only stages: a commit follows."""

import json
from contextlib import suppress
from itertools import groupby

from gistline.pipelines.storage.commit import Staged
from gistline.pipelines.storage.state.erasures import Erasures
from gistline.pipelines.storage.tables.reading import TableFile
from gistline.pipelines.storage.tables.redaction import concerned_ids, redacted
from gistline.pipelines.storage.tables.writing import file_name, write_batches
from gistline.schemas.errors import WriteError
from gistline.schemas.tables import ID_COLUMNS, REPLACES_KEY

MAX_SMALL_FILES = 64
"""A writer merges a table's small files when it has this many."""

_FINAL_BYTES = 32 * 2**20
_FILES_PER_MERGE = 2_000

Group = list[TableFile]
"""Files of one table that are to become one."""


def grouped(files: list[TableFile], *, thorough: bool) -> list[Group]:
    """All the files, in order, with small neighbours together.

    Unless `thorough`, few small files are left alone, and so is one that outweighs all those after
    it. A row is thus rewritten only a few times on its way into a large file.
    """
    groups: list[Group] = []
    for is_small, neighbours in groupby(files, lambda file: file.size < _FINAL_BYTES // 2):
        run = list(neighbours)
        left, room = sum(file.size for file in run), 0
        for file in run:
            left -= file.size
            if room > 0 and len(groups[-1]) < _FILES_PER_MERGE:
                groups[-1].append(file)
                room -= file.size
            else:
                groups.append([file])
                is_open = is_small and (thorough or file.size <= left)
                room = _FINAL_BYTES - file.size if is_open else 0
    merged = sum(len(group) for group in groups if len(group) > 1)
    return groups if thorough or merged >= MAX_SMALL_FILES else [[file] for file in files]


def rewrite(groups: list[Group], erasures: Erasures, staging: str) -> list[Staged]:
    """Stage a file for each group that has several, or that holds deleted text."""
    staged: list[Staged] = []
    try:
        for group in groups:
            if len(group) > 1 or _holds_deleted_text(group[0], erasures):
                name = file_name(group[0].name.removesuffix(".parquet").partition("-")[0])
                staged.append(Staged(group[0].table, name, [file.name for file in group]))
                _merge(group, erasures, f"{staging}/{name}")
    except BaseException:
        with suppress(WriteError):
            for file in staged:
                group[0].storage.remove(f"{staging}/{file.name}")
        raise
    return staged


def _holds_deleted_text(file: TableFile, erasures: Erasures) -> bool:
    table = file.table
    if table == "rejects":
        may_hold = bool(erasures.last)
    else:
        ids, key = concerned_ids(table, erasures), ID_COLUMNS[table]
        may_hold = bool(ids) and any(
            not ids.isdisjoint(batch[key].to_pylist()) for batch in file.batches([key])
        )
    return may_hold and any(redacted(table, b, erasures) is not b for b in file.batches())


def _merge(group: Group, erasures: Erasures, target: str) -> None:
    table, replaced = group[0].table, json.dumps([file.name for file in group]).encode()
    rows = (batch for file in group for batch in file.batches())
    if erasures.last:
        rows = (redacted(table, batch, erasures) for batch in rows)
    with group[0].storage.creating(target) as file:
        write_batches(table, rows, {REPLACES_KEY: replaced}, file)
