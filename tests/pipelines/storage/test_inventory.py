"""A state that does not belong with its tables is refused, and nothing is changed."""

import shutil

import pytest

from gistline.pipelines.storage.commit import open_writer
from gistline.pipelines.storage.compaction import compact
from gistline.pipelines.storage.folder import Folder
from gistline.pipelines.storage.state.database import STATE, open_database
from gistline.schemas.errors import BadRecordError, GistlineError
from gistline.schemas.rows import TitleRow, reject
from tests.old_release import FIXTURES
from tests.support import all_rows


def write(out, revision=1):
    with open_writer(out) as folder, folder.commit() as rows:
        rows.append(TitleRow(issue_id="1", revision=revision, status="ok"))
        rows.append(reject("f", BadRecordError("x"), b""))
    return out


def replace(source, target):
    shutil.rmtree(target)
    shutil.copytree(source, target)


def new_state(out, _):
    (out / STATE).unlink()
    with open_database(out / STATE):
        pass


HARMS = {
    "empty": lambda out, _: (out / STATE).write_bytes(b""),
    "new": new_state,
    "older": lambda out, backup: replace(backup / "_state", out / "_state"),
    "newer": lambda out, backup: replace(backup / "titles", out / "titles"),
    "another folder's": lambda out, backup: replace(
        write(backup.parent / "b") / "_state", out / "_state"
    ),
    "an old release's": lambda out, _: replace(FIXTURES / "backfill" / "_state", out / "_state"),
    "without its table": lambda out, _: shutil.rmtree(out / "titles"),
}


@pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)
def test_it_is_refused_each_time_with_the_way_out(out, tmp_path, harm):
    backup = shutil.copytree(write(out), tmp_path / "backup")
    harm(write(out, 2), backup)
    files = set(out.glob("*/*.parquet"))
    for _ in range(2):
        with pytest.raises(GistlineError, match=r"does not belong.*Restore the whole folder"):
            write(out, 3)
    assert set(out.glob("*/*.parquet")) == files


def test_a_folder_may_be_moved_compacted_and_pruned(out, tmp_path):
    moved = shutil.move(write(write(out), 2), tmp_path / "moved")
    compact(Folder.at(moved))
    (merged,) = moved.glob("titles/*.parquet")
    write(moved, 3)
    merged.unlink()
    shutil.rmtree(moved / "rejects")
    assert [row["revision"] for row in all_rows(write(moved, 4), "titles")] == [3, 4]
