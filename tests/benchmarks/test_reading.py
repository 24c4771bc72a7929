"""A reader cannot tell the systems apart, and each mark finds its way back to the right one."""

import json
import sys

import pytest

from benchmarks.reading.__main__ import main
from tests.faults.fragile import lead_model
from tests.support import write_lines
from tests.tiny import ISSUES


@pytest.fixture
def command(monkeypatch, capsys):
    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["reading", *map(str, arguments)])
        main()
        return capsys.readouterr().out

    return command


@pytest.fixture
def sheet(command, out, tmp_path):
    """The field `rival` repeats the reporter's title in half of the issues, and is absent else."""
    issues = (own | {"rival": own["title"]} if n % 2 else own for n, own in enumerate(ISSUES))
    file = write_lines(tmp_path / "issues.jsonl", *issues)
    systems = "field=title", "field=rival", f"served={lead_model(tmp_path / 'lead')}"
    command("deal", out, file, "--systems", *systems, "--scales", "lucidity")
    return list(map(json.loads, (out / "sheets" / "sheet-1.jsonl").read_text().splitlines()))


def marked(line):
    good, vague = {"grade": "good", "lucidity": 5}, {"grade": "vague", "lucidity": 2}
    marks = {n: good if title.startswith("The") else vague for n, title in line["titles"].items()}
    return {"issue": line["issue"], "marks": marks}


def test_titles_are_shuffled_and_unnamed_and_their_marks_reach_their_systems(command, sheet, out):
    assert {len(line["titles"]) for line in sheet} == {2}
    assert {line["titles"]["1"].startswith("The") for line in sheet} == {True, False}
    assert not any("rival" in file.read_text() for file in (out / "sheets").iterdir())

    write_lines(out / "sheets" / "marks-1.jsonl", *map(marked, sheet))
    tables = command("tally", out)
    assert "| `field=title` | 24 | 0 | 0 | 0 | 0 | 0 | 100 | 5.00 |" in tables
    assert "| `field=rival` | 12 | 0 | 0 | 0 | 0 | 12 | 50 | 3.00 |" in tables
    assert "lead` | +100 (100 to 100): **held** | +3.00 (3.00 to 3.00): **held** |" in tables


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("", r"marks title \d of issue 23"),
        ('{"issue": 23', "marks-1.jsonl:24: Invalid JSON"),
        ('{"issue": 23, "marks": {"1": {"grade": "good"}}}', ":24: .* lucidity from 1 to 5"),
    ],
)
def test_a_missing_or_damaged_mark_is_named(command, sheet, out, last, message):
    lines = [json.dumps(marked(line)) for line in sheet[:-1]]
    (out / "sheets" / "marks-1.jsonl").write_text("\n".join([*lines, last, ""]))
    with pytest.raises(SystemExit, match=message):
        command("tally", out)


@pytest.mark.usefixtures("sheet")
def test_a_second_deal_would_orphan_the_marks_and_is_refused(command, out, tmp_path):
    with pytest.raises(SystemExit, match="already holds a reading"):
        command("deal", out, tmp_path / "issues.jsonl", "--systems", "field=title")
