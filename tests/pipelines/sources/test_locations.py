import pytest

from gistline.pipelines.sources.files import read_records
from gistline.pipelines.sources.locations import find_files
from gistline.schemas.errors import GistlineError


@pytest.mark.parametrize("scheme", ["", "file://"])
@pytest.mark.parametrize(
    ("given", "names"),
    [
        ("", ["2025/a b.json", "2026/b.csv", "c.json"]),
        ("/2025/a b.json", ["2025/a b.json"]),
        ("/*.json", ["c.json"]),
        ("/**/*.json", ["2025/a b.json", "c.json"]),
        ("/20*", ["2025/a b.json", "2026/b.csv"]),
    ],
)
def test_files_folders_and_globs_are_found_by_path_or_uri(tmp_path, scheme, given, names):
    for name in ("2025/a b.json", "2026/b.csv", "c.json", ".git/d.json", "2026/~$b.xlsx"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text('{"id": 1, "body": ""}')
    records = read_records(find_files([f"{scheme}{tmp_path}{given}"]), "issues")
    assert [r.origin for r in records] == [f"{scheme}{tmp_path}/{name}:1" for name in names]


def test_a_glob_that_matches_nothing_says_so(tmp_path):
    with pytest.raises(GistlineError, match="No file matches"):
        find_files([tmp_path / "*.csv"])


def test_a_uri_that_cannot_be_opened_is_named_without_its_secrets():
    with pytest.raises(GistlineError, match=r"Cannot open absent://bucket/a\.csv") as error:
        find_files(["absent://key:hunter2@bucket/a.csv?token=hunter2"])
    assert "hunter2" not in str(error.value)
