"""How long a user waits for the first answer."""

import sys
from pathlib import Path

from benchmarks.compare.results import Comparison, Entrant
from benchmarks.compare.titles import titles_in, write_issues
from benchmarks.measuring import measured

_BODY = "The export to PDF drops every image that is inside a table, and no warning is shown."


def compare_start(work: Path, rounds: int) -> Comparison:
    helping, first = Entrant("`gistline --help`", True), Entrant("`backfill` of one issue", True)
    command, given = Path(sys.executable).with_name("gistline"), work / "one.jsonl"
    write_issues(given, [_BODY])
    measured(command, "backfill", "issues", given, "--out", work / "warming")
    for number in range(2 * rounds + 1):
        out = work / f"first-{number}"
        helping.add(*measured(command, "--help")[:2])
        first.add(*measured(command, "backfill", "issues", given, "--out", out)[:2])
        assert all(titles_in(out))
    return Comparison("From a warm cache", "seconds", [helping, first])
