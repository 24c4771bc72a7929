"""Backfill one large JSON array, and one ten times as large, with the lead-sentence model.

    .venv/bin/python -m benchmarks.archive ISSUES --out DIR

Linux only. DIR needs about three times the larger array's size, and is emptied again.
"""

import argparse
import json
import shutil
from pathlib import Path

from benchmarks.measuring import timed
from gistline.pipelines.storage.state.database import STATE
from gistline.training.titles.issues import read_issues


def write_array(issues: Path, copies: int, path: Path) -> int:
    """As `gh issue list --json` writes it: all on one line. Returns how many issues it holds."""
    count = 0
    with path.open("w", encoding="utf-8") as file:
        for copy in range(copies):
            for issue, _ in read_issues([issues]):
                count += 1
                url = f"https://tracker.example/copy-{copy}/{issue.project}/issues/{count}"
                fields = {"number": count, "url": url, "title": issue.title, "body": issue.body}
                file.write(("," if count > 1 else "[") + json.dumps(fields, ensure_ascii=False))
        file.write("]")
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("issues", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="a folder that does not exist yet")
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 10])
    given = parser.parse_args()
    given.out.mkdir(parents=True)
    array, model, out = (given.out / name for name in ("issues.json", "lead", "out"))
    timed("train", "train", "titles", given.issues, "--recipe=lead", "--out", model)
    for copies in given.copies:
        count = write_array(given.issues, copies, array)
        name = f"{count:,} issues, {array.stat().st_size / 2**20:,.0f} MiB"
        seconds = timed(name, "backfill", "issues", array, "--model", model, "--out", out)
        state = (out / STATE).stat().st_size / 2**20
        print(f"  {count / seconds:,.0f} issues/s; state {state:,.0f} MiB")
        if copies == 1:
            timed("  again", "backfill", "issues", array, "--model", model, "--out", out)
            timed("  report", "report", out, "--out", given.out / "report.html")
        shutil.rmtree(out)
        array.unlink()


if __name__ == "__main__":
    main()
