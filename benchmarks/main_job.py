"""Time the main job on real services, and check its output with DuckDB. Linux only.

    .venv/bin/python -m benchmarks.main_job ISSUES THREADS --out DIR

ISSUES holds one issue a line and THREADS one whole thread a line. Run `gistline serve` once
before, so that downloads and conversions are not timed.
"""

import argparse
import json
import re
from pathlib import Path
from typing import Any

import duckdb

from benchmarks.measuring import timed
from deploy.stack import BROKER, GISTLINE, service
from pipelines.sources.files import read_records


def peak_mebibytes(pid: int) -> float:
    """The sum of the peaks of resident memory of a process and its descendants."""
    peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
    children = [
        c for f in Path(f"/proc/{pid}/task").glob("*/children") for c in f.read_text().split()
    ]
    return int(peak) / 1024 + sum(peak_mebibytes(int(child)) for child in children)


def rows(folder: Path, table: str) -> list[dict[str, Any]]:
    relation = duckdb.read_parquet(f"{folder}/{table}/*.parquet")
    return list(relation.to_arrow_table().to_pylist())


def check(out: Path, threads: Path) -> None:
    for table, key in (("titles", "issue_id"), ("summaries", "thread_id")):
        streamed = rows(out / "stream", table)
        filled = {row[key]: row for row in rows(out / "backfill", table)}
        ok = sum(row["status"] == "ok" for row in streamed)
        print(f"{table}: {len(streamed)} rows, {len({r[key] for r in streamed})} ids, {ok} ok")
        for column in (column for column in streamed[0] if column != "processed_at"):
            if differing := sum(row[column] != filled[row[key]][column] for row in streamed):
                print(f"  {column} differs from the backfill's in {differing}")
    given = [json.loads(record.value or b"") for record in read_records([threads], "threads")]
    likes = {str(t["thread_id"]): sum(c["likes"] for c in t["comments"]) for t in given}
    equal = sum(
        r["total_likes"] == likes[r["thread_id"]] for r in rows(out / "stream", "summaries")
    )
    print(f"total_likes equals the input's in {equal} of {len(likes)} threads")
    print(f"rejects: {len(rows(out / 'stream', 'rejects'))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("issues", "threads"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--out", type=Path, required=True, help="a folder that does not exist yet")
    given = parser.parse_args()
    inputs = {"issues": given.issues, "threads": given.threads}
    given.out.mkdir(parents=True)

    with (
        service(BROKER, given.out / "kafka.log") as (brokers, _),
        service([*GISTLINE, "serve"], given.out / "triton.log") as (server, triton),
    ):
        for kind, file in inputs.items():
            timed(f"publish {kind}", "publish", kind, file, "--brokers", brokers)
        options = ["--brokers", brokers, "--server", server, "--until-caught-up"]
        timed("stream", "stream", "--out", given.out / "stream", *options)
        print(f"serve, with Triton and its two stubs: peak {peak_mebibytes(triton):.0f} MiB")
    for kind, file in inputs.items():
        timed(f"backfill {kind}", "backfill", kind, file, "--out", given.out / "backfill")
    check(given.out, given.threads)


if __name__ == "__main__":
    main()
