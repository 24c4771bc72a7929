"""A long thread's first summary, and the next one. As a program, it times them in a new process."""

import json
import sys
import time
from pathlib import Path
from typing import Any

from benchmarks.compare.results import Comparison, Entrant, ratio
from benchmarks.measuring import measured
from gistline import summarize_thread
from gistline.pipelines.sources.files import read_records

COMMENTS, NEW = 5_000, 50


def compare_resummary(file: Path, rounds: int) -> Comparison:
    first, again = Entrant("The first", True), Entrant(f"After {NEW} new comments", True)
    quoting = Entrant("The first with `--method extractive`", True)
    for _ in range(rounds):
        for method, own in {"points": (first, again), "extractive": (quoting,)}.items():
            run = measured(sys.executable, "-m", __name__, file, method)
            for entrant, seconds in zip(own, run.output.split(), strict=False):
                entrant.add(float(seconds), run.mebibytes)
    notes = [
        f"The second is {ratio(first, again)} times faster.",
        f"The first takes {ratio(first, quoting)} times as long as with `extractive`.",
    ]
    entrants = [first, again, quoting]
    return Comparison(f"A summary of {COMMENTS:,} comments", "seconds", entrants, notes)


def _time_both(file: Path, method: Any) -> None:
    threads = (json.loads(record.value or b"") for record in read_records([file], "threads"))
    thread = max(threads, key=lambda thread: len(thread["comments"]))
    if len(thread["comments"]) < COMMENTS + NEW:
        sys.exit(f"{file} has no thread of {COMMENTS + NEW:,} comments.")
    summarize_thread(
        [{"id": "1", "text": "The model is loaded before the clock starts."}], method=method
    )
    for size in (COMMENTS, COMMENTS + NEW):
        started = time.monotonic()
        reply = summarize_thread(thread["comments"][:size], title=thread["title"], method=method)
        print(time.monotonic() - started)
        assert reply["status"] == "ok", reply


if __name__ == "__main__":
    _time_both(Path(sys.argv[1]), sys.argv[2])
