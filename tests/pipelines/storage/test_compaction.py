"""Compaction and purging."""

import math
import subprocess
import sys

import pytest

from gistline import current_rows
from gistline.pipelines.drivers.backfill import backfill
from gistline.pipelines.drivers.machine import open_machine
from gistline.pipelines.settings import Settings
from gistline.pipelines.sources.files import read_records
from gistline.pipelines.storage.commit import open_writer
from gistline.pipelines.storage.compaction import compact, compact_if_due
from gistline.pipelines.storage.folder import Folder
from gistline.pipelines.storage.tables.merging import MAX_SMALL_FILES
from gistline.schemas.errors import BadRecordError
from gistline.schemas.rows import TitleRow, reject
from tests.faults.trapped import UPKEEP_STEPS
from tests.support import (
    BODY,
    BUSES,
    ON_TIME,
    OTHER_BODY,
    ROOT,
    SHOPS,
    all_rows,
    comment,
    current,
    delete,
    holds,
    write_lines,
)

SECRETS = ["Small shops will lose", "drops every image", "Secret title", "secret in a bad record"]
BAD = {"quotable": "perhaps"}


def add_rows(folder, count):
    for n in range(count):
        with folder.commit() as rows:
            rows += [
                TitleRow(issue_id="1", revision=n + 1, status="ok"),
                reject(str(n), BadRecordError("x"), b""),
            ]
        yield


@pytest.fixture
def with_deletions(tmp_path, out):
    """A folder in which a comment and an issue are deleted, and nothing is purged yet."""

    def lines(*records):
        return [write_lines(tmp_path / "in.jsonl", *records)]

    issues = [{"id": 1, "body": BODY, "title": SECRETS[2]}, {"id": 2, "body": OTHER_BODY}]
    bad = (comment(n, text) | BAD for n, text in ((2, SECRETS[3]), (1, "kept in a bad record")))
    backfill("issues", lines(*issues), Settings(out))
    backfill("threads", lines(comment(1, BUSES, 9), comment(2, SHOPS, 5), *bad), Settings(out))
    with open_machine(Settings(out), []) as machine:
        for kind, record in (("issues", {"id": 1, "deleted": True}), ("threads", delete(2))):
            machine.processor.ingest(machine.parse(list(read_records(lines(record), kind))))
    return out


def test_compaction_keeps_every_row_in_one_file_a_table(out):
    with open_writer(out) as folder:
        list(add_rows(folder, 5))
    before = [all_rows(out, table) for table in ("titles", "rejects")]
    compact(Folder.at(out))
    assert [all_rows(out, table) for table in ("titles", "rejects")] == before
    assert len(list(out.glob("*/*.parquet"))) == 3


def test_a_writer_keeps_the_number_of_files_bounded(out):
    counts = []
    with open_writer(out) as folder:
        for _ in add_rows(folder, 3 * MAX_SMALL_FILES):
            compact_if_due(folder, deleted_by=0)
            counts.append(len(list(out.glob("titles/*.parquet"))))
    assert max(counts) <= MAX_SMALL_FILES + 2
    assert len(all_rows(out, "titles")) == 3 * MAX_SMALL_FILES


def test_an_export_outlasts_a_compaction_under_its_feet(out):
    with open_writer(out) as folder:
        list(add_rows(folder, 5))
    rows = current_rows(out, "rejects")
    first = next(rows)
    compact(Folder.at(out))
    assert [row["origin"] for row in (first, *rows)] == list("01234")


def test_deleted_text_stays_until_its_time_and_then_leaves_every_file(with_deletions):
    out = with_deletions
    before = {table: current(out, table) for table in ("titles", "summaries")}
    counts = [len(all_rows(out, table)) for table in ("titles", "summaries", "rejects")]
    with open_writer(out) as folder:
        compact_if_due(folder, deleted_by=0)
        assert all(holds(out, text) for text in SECRETS[::2] + SECRETS[3:])
        compact_if_due(folder, deleted_by=math.inf)
        assert not any(holds(out, text) for text in SECRETS)
    assert {table: current(out, table) for table in before} == before
    assert [len(all_rows(out, table)) for table in ("titles", "summaries", "rejects")] == counts
    assert all(ON_TIME in row["summary"] for row in all_rows(out, "summaries"))
    assert holds(out, "kept in a bad record")


def test_a_bad_record_about_what_is_deleted_is_written_without_its_text(with_deletions, tmp_path):
    late = write_lines(tmp_path / "late.jsonl", comment(2, "a late secret") | BAD)
    backfill("threads", [late], Settings(with_deletions))
    assert len(all_rows(with_deletions, "rejects")) == 3
    assert not holds(with_deletions, "a late secret")


@pytest.mark.parametrize("step", UPKEEP_STEPS)
def test_a_killed_compaction_loses_nothing_and_is_finished_later(with_deletions, tmp_path, step):
    out, trap = with_deletions, tmp_path / "trap"

    def seen():
        rejects = [row["origin"] for row in current_rows(out, "rejects")]
        return [rejects, *(list(current_rows(out, table)) for table in ("titles", "summaries"))]

    before, count = seen(), len(all_rows(out, "summaries"))
    trap.write_text(step)
    command = [sys.executable, "-m", "tests.faults.trapped", trap, "compact", out]
    assert subprocess.run(command, cwd=ROOT, check=False).returncode == -9
    assert seen() == before
    compact(Folder.at(out))
    assert (seen(), len(all_rows(out, "summaries"))) == (before, count)
    assert not any(holds(out, text) for text in SECRETS)
