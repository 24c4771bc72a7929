"""Measure Gistline beside its peers. With all four parts it rewrites the docs' tables and chart.

    make bench ISSUES=titled-issues.jsonl THREADS=long-threads.jsonl

The entrants take turns in each round, so a slow spell of the machine falls on all of them.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.compare.likes import compare_likes
from benchmarks.compare.page import as_markdown, write_page
from benchmarks.compare.resummary import compare_resummary
from benchmarks.compare.start import compare_start
from benchmarks.compare.titles import compare_titles

PARTS = ("titles", "likes", "resummary", "start")
PAGE = Path(__file__).parents[2] / "docs" / "performance.md"


def main() -> None:
    parser = argparse.ArgumentParser("make bench", description=__doc__)
    parser.add_argument("--issues", type=Path, help="issues with their titles")
    parser.add_argument("--threads", type=Path, help="whole threads, one of over 5,050 comments")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    given = parser.parse_args()
    needed = {"titles": ("ISSUES", given.issues), "resummary": ("THREADS", given.threads)}
    for name, file in (needed[part] for part in given.only if part in needed):
        if not (file and file.is_file()):
            parser.error(f"Give {name}=FILE, of a file that exists.")
    with tempfile.TemporaryDirectory(prefix="gistline-bench-") as folder:
        work = Path(folder)
        parts = {
            "titles": lambda: compare_titles(given.issues, work, given.rounds),
            "likes": lambda: compare_likes(work, given.rounds),
            "resummary": lambda: compare_resummary(given.threads, given.rounds),
            "start": lambda: compare_start(work, given.rounds),
        }
        comparisons = [parts[part]() for part in given.only]
    print(as_markdown(comparisons))
    if tuple(given.only) == PARTS:
        write_page(comparisons, PAGE)


if __name__ == "__main__":
    main()
