"""Merge small files and rewrite those with deleted text. It only stages: a commit follows."""

import json
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from gistline.pipelines.state.erasures import Erasures
from gistline.pipelines.tables.folder import Replacement, file_name
from gistline.pipelines.tables.reading import batches
from gistline.pipelines.tables.redaction import concerned_ids, redacted
from gistline.pipelines.tables.writing import write_batches
from gistline.schemas.rows import Table
from gistline.schemas.tables import ID_COLUMNS, REPLACES_KEY

MAX_SMALL_FILES = 64
"""A writer merges a table's small files when it has this many."""

_FINAL_BYTES = 32 * 2**20
_FILES_PER_MERGE = 2_000

Plan = dict[Table, list[list[Path]]]
"""Each table's files, in groups that are each to become one file."""


def grouped(files: list[Path], *, thorough: bool) -> list[list[Path]]:
    """All the files, in order, with small neighbours together.

    Unless `thorough`, few small files are left alone, and so is one that outweighs all those after
    it. A row is thus rewritten only a few times on its way into a large file.
    """
    sizes = {file: file.stat().st_size for file in files}
    groups: list[list[Path]] = []
    for is_small, neighbours in groupby(files, lambda file: sizes[file] < _FINAL_BYTES // 2):
        run = list(neighbours)
        left, room = sum(sizes[file] for file in run), 0
        for file in run:
            left -= sizes[file]
            if room > 0 and len(groups[-1]) < _FILES_PER_MERGE:
                groups[-1].append(file)
                room -= sizes[file]
            else:
                groups.append([file])
                is_open = is_small and (thorough or sizes[file] <= left)
                room = _FINAL_BYTES - sizes[file] if is_open else 0
    merged = sum(len(group) for group in groups if len(group) > 1)
    return groups if thorough or merged >= MAX_SMALL_FILES else [[file] for file in files]


def rewrite(plan: Plan, erasures: Erasures, staging: Path) -> list[Replacement]:
    """Stage a file for each group that has several, or that holds deleted text."""
    replacements: list[Replacement] = []
    try:
        for table, groups in plan.items():
            for group in groups:
                if len(group) > 1 or _holds_deleted_text(table, group[0], erasures):
                    name = file_name(group[0].stem.partition("-")[0])
                    replacements.append(Replacement(table, name, [file.name for file in group]))
                    _merge(table, group, erasures, staging / name)
    except BaseException:
        for replacement in replacements:
            with suppress(OSError):
                (staging / replacement.name).unlink()
        raise
    return replacements


def _holds_deleted_text(table: Table, file: Path, erasures: Erasures) -> bool:
    if table == "rejects":
        may_hold = bool(erasures.rejects)
    else:
        ids, key = concerned_ids(table, erasures), ID_COLUMNS[table]
        may_hold = bool(ids) and any(
            not ids.isdisjoint(batch[key].to_pylist()) for batch in batches(table, file, [key])
        )
    return may_hold and any(redacted(table, b, erasures) is not b for b in batches(table, file))


def _merge(table: Table, files: list[Path], erasures: Erasures, target: Path) -> None:
    rows = (batch for file in files for batch in batches(table, file))
    if erasures.last:
        rows = (redacted(table, batch, erasures) for batch in rows)
    write_batches(table, rows, {REPLACES_KEY: json.dumps([f.name for f in files]).encode()}, target)
