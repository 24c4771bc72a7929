"""Likes from Kafka into totals and Parquet, with no network: our stream and Quix Streams."""

import json
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from random import Random

import pyarrow.parquet as pq
from kafka import KafkaProducer

from benchmarks import peers
from benchmarks.compare.results import Comparison, Entrant, ratio
from benchmarks.measuring import measured
from deploy.stack import BROKER, GISTLINE, SAMPLE, service

THREADS, COMMENTS, LIKES = 1_000, 5, 500_000
_QUIX = "quixstreams==3.28.1"
_TOPIC = "comments"
_START = 1_772_438_400


def compare_likes(work: Path, rounds: int) -> Comparison:
    ours = Entrant("`stream`, exactly once", True)
    quix = Entrant("Quix Streams, at least once", False)
    careless = Entrant("The same, counting a repeated like twice", False)
    models = []
    for task, sample in (("titles", "issues"), ("threads", "threads-morning")):
        training = ["train", task, SAMPLE / f"{sample}.jsonl", "--recipe=lead"]
        measured(*GISTLINE, *training, "--out", work / f"lead-{task}")
        models += ["--model", work / f"lead-{task}"]
    with service(BROKER, work / "kafka.log") as (brokers, _):
        totals, events = send(brokers), THREADS * COMMENTS + LIKES
        stream = [*GISTLINE, "stream", f"--brokers={brokers}", "--until-caught-up", *models]
        peer = [*quix_command(work), brokers, _TOPIC, events]
        for number in range(rounds):
            outs = [work / f"likes-{number}-{place}" for place in range(3)]
            commands = (
                [*stream, "--out", outs[0]],
                [*peer, outs[1]],
                [*peer, outs[2], "--count-repeats"],
            )
            for entrant, out, command in zip((ours, quix, careless), outs, commands, strict=True):
                run = measured(*command)
                entrant.add(events / run.seconds, run.mebibytes)
                assert totals_in(out) == totals
    note = f"The stream has {ratio(ours, quix)} times Quix's rate. All totals were right."
    title = f"{LIKES:,} likes on {THREADS:,} threads"
    return Comparison(title, "events/s", [ours, quix, careless], [note])


def quix_command(work: Path) -> list[object]:
    """In an environment of its own, since it holds our libraries back."""
    python = work / "quix" / "bin" / "python"
    measured(sys.executable, "-m", "uv", "venv", "--python", sys.executable, work / "quix")
    install = ["pip", "install", "--compile-bytecode", "--python", python, _QUIX, "pyarrow"]
    measured(sys.executable, "-m", "uv", *install)
    return [python, Path(peers.__file__).with_name("quix_likes.py")]


def send(brokers: str) -> Counter[str]:
    random, totals = Random(1), Counter[str]()
    with closing(KafkaProducer(bootstrap_servers=brokers, linger_ms=50, batch_size=2**18)) as out:

        def emit(kind: str, thread: int, comment: int, at: float, **fields: object) -> None:
            ids = {"thread_id": f"thread-{thread}", "comment_id": f"comment-{comment}"}
            event = {"type": kind, **ids, "at": _START + at, **fields}
            out.send(_TOPIC, json.dumps(event).encode(), ids["thread_id"].encode())

        for thread in range(THREADS):
            for comment in range(COMMENTS):
                emit("comment", thread, comment, 0, text=f"Plan {comment} will help our town.")
        for number in range(LIKES):
            thread, like = random.randrange(THREADS), f"{random.getrandbits(64):016x}"
            emit("like", thread, random.randrange(COMMENTS), number / 1000, event_id=like, delta=1)
            totals[f"thread-{thread}"] += 1
    return totals


def totals_in(out: Path) -> dict[str, int]:
    rows = pq.read_table(out / "summaries", columns=["thread_id", "total_likes"]).to_pylist()
    return {r["thread_id"]: r["total_likes"] for r in sorted(rows, key=lambda r: r["total_likes"])}
