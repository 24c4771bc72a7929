"""The unbounded pipeline on Prism, with Kafka, Triton and S3."""

from random import Random

import pytest

from tests.faults.workload import Workload
from tests.support import (
    BUSES,
    GISTLINE,
    SHOPS,
    comment,
    delete,
    eventually,
    exported,
    holds,
    run,
    running,
)

QUICKLY = ["--refresh-interval=1", "--max-staleness=2", "--shards=3"]


@pytest.fixture
def stream(kafka, server, tmp_path):
    def stream(out, beam):
        command = [*GISTLINE, "stream", *kafka, "--server", server, "--out", out, *QUICKLY, *beam]
        return running(command, tmp_path / "stream.log", "Reading issues")

    return stream


def test_a_summary_appears_beside_idle_partitions_and_a_deletion_leaves_it(
    stream, on_prism, topics, send, out
):
    def summary():
        return " ".join(row["summary"] or "" for row in exported(out, "summaries"))

    send(topics.comments, comment(1, BUSES, 9), partition=0)
    with on_prism() as (_, beam), stream(out, ["--method=extractive", *beam]) as job:
        eventually(lambda: BUSES in summary())
        send(topics.comments, comment(2, SHOPS, 3), partition=0)
        send(topics.comments, delete(1), partition=0)
        eventually(lambda: SHOPS in summary() and BUSES not in summary())
        run("compact", out)
        assert not holds(out, BUSES)
        assert job.poll() is None


def test_after_a_killed_worker_the_current_rows_are_one_machines(
    stream, on_prism, s3, brokers, topics, kafka, server, out
):
    """Prism has no checkpoints, so the second job goes back as far as any restore could."""
    shared, sent = s3("out"), Workload(brokers, topics, Random(1))
    sent.burst()
    with on_prism() as (worker, beam), stream(shared, beam) as job:
        eventually(lambda: exported(shared, "summaries"))
        sent.burst()
        worker.kill()
        assert job.wait(90) == 1
    sent.burst()

    def rows(folder):
        # These two say which event a summary came after, and how many went before it.
        summaries = exported(folder, "summaries", "revision", "event_time")
        rejects = {row["origin"] for row in exported(folder, "rejects")}
        return exported(folder, "titles"), summaries, rejects

    run("stream", *kafka, "--server", server, "--out", out, "--until-caught-up")
    titles, summaries, rejects = expected = rows(out)
    assert (len(summaries), rejects) == (len(sent.likes), sent.rejects)
    assert {row["issue_id"] for row in titles} >= {key for key, _ in sent.versions}
    with on_prism() as (_, beam), stream(shared, beam):
        eventually(lambda: rows(shared) == expected, 180)
    run("compact", shared)
    assert rows(shared) == expected
