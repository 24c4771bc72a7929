"""Backfill one large JSON array, and one ten times as large, with the lead-sentence model.

    .venv/bin/python -m benchmarks.archive ISSUES --out DIR

Linux only. DIR needs about three times the larger array's size, and is emptied again.
"""

import argparse
import json
import shutil
from itertools import chain, islice, repeat
from pathlib import Path

from benchmarks.measuring import timed
from deploy.stack import SAMPLE
from gistline.pipelines.storage.state.database import STATE
from gistline.training.titles.issues import read_issues


def write_array(issues: Path, count: int, path: Path) -> None:
    """As `gh issue list --json` writes it: all on one line. The issues repeat if need be."""
    endless = chain.from_iterable(read_issues([issues]) for _ in repeat(None))
    with path.open("w", encoding="utf-8") as file:
        for number, (issue, _) in enumerate(islice(endless, count), start=1):
            url = f"https://tracker.example/all/{issue.project}/issues/{number}"
            fields = {"number": number, "url": url, "title": issue.title, "body": issue.body}
            file.write(("," if number > 1 else "[") + json.dumps(fields, ensure_ascii=False))
        file.write("]")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("issues", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="a folder that does not exist yet")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    given = parser.parse_args()
    given.out.mkdir(parents=True)
    array, model, out = (given.out / name for name in ("issues.json", "lead", "out"))
    timed("train", "train", "titles", SAMPLE / "issues.jsonl", "--recipe=lead", "--out", model)
    for count in given.sizes:
        write_array(given.issues, count, array)
        name = f"{count:,} issues, {array.stat().st_size / 2**20:,.0f} MiB"
        seconds = timed(name, "backfill", "issues", array, "--model", model, "--out", out)
        state = (out / STATE).stat().st_size / 2**20
        print(f"  {count / seconds:,.0f} issues/s; state {state:,.0f} MiB")
        if count == given.sizes[-1]:
            timed("  again", "backfill", "issues", array, "--model", model, "--out", out)
            timed("  report", "report", out, "--out", given.out / "report.html")
        shutil.rmtree(out)
        array.unlink()


if __name__ == "__main__":
    main()
