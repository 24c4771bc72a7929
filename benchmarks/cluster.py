"""Measure what the unbounded pipeline costs a worker, on Prism with Kafka and Triton. Linux only.

.venv/bin/python -m benchmarks.cluster THREADS --out DIR
"""

import argparse
import time
from contextlib import ExitStack, closing
from pathlib import Path

import psutil

from benchmarks.live.traffic import Traffic, read_threads
from benchmarks.measuring import cpu_seconds
from deploy.programs import prism
from deploy.stack import BROKER, GISTLINE, free_port, running, service
from gistline import current_rows

LOADS = [(40, 0), (10, 500), (40, 500), (40, 4_000)]
"""Threads that get likes, and likes a second."""
SECONDS = 40


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("threads", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="a folder that does not exist yet")
    given = parser.parse_args()
    given.out.mkdir(parents=True)
    threads, out, port = (
        read_threads(given.threads)[: max(LOADS)[0]],
        given.out / "out",
        free_port(),
    )

    def total_likes() -> int:
        rows = list(current_rows(out, "summaries")) if out.exists() else []
        return sum(row["total_likes"] for row in rows) if len(rows) == len(threads) else -1

    def settle(likes: int) -> float:
        traffic.flush()
        started = time.monotonic()
        while total_likes() != likes:
            time.sleep(1)
        return time.monotonic() - started

    with ExitStack() as stack:
        start = stack.enter_context
        brokers, _ = start(service(BROKER, given.out / "kafka.log"))
        server, _ = start(service([*GISTLINE, "serve"], given.out / "triton.log"))
        pool, worker = start(service([*GISTLINE, "worker"], given.out / "worker.log"))
        start(running([prism(), f"-job_port={port}", "-serve_http=false"], given.out / "prism.log"))
        traffic = start(closing(Traffic(brokers)))
        for thread in threads:
            traffic.open(thread)
        command = [
            *GISTLINE,
            "stream",
            f"--brokers={brokers}",
            f"--server={server}",
            f"--out={out}",
        ]
        runner = ["--runner=PortableRunner", f"--job_endpoint=127.0.0.1:{port}"]
        where = ["--environment_type=EXTERNAL", f"--environment_config={pool}"]
        start(running([*command, "--", *runner, *where]))
        likes = sum(comment["likes"] for thread in threads for comment in thread.comments)
        print(f"first summaries of {len(threads)} threads: {settle(likes):.0f} s", flush=True)
        process = psutil.Process(worker)
        for count, rate in LOADS:
            before, sent = cpu_seconds(process), traffic.sent
            traffic.like_steadily(threads[:count], rate, SECONDS, lambda _: None)
            likes += traffic.sent - sent
            delay = settle(likes)
            share = (cpu_seconds(process) - before) / SECONDS
            print(
                f"{rate:,} likes/s on {count} threads: {share:.0%} of a core, the last counted "
                f"after {delay:.0f} s, {process.memory_info().rss / 2**20:.0f} MiB",
                flush=True,
            )


if __name__ == "__main__":
    main()
