"""The main job on a real Kafka broker and a real Triton server."""

import json
import time
from contextlib import closing

import pytest
from kafka import KafkaAdminClient, KafkaProducer, TopicPartition

from pipelines.publish import publish
from pipelines.sources.kafka import KafkaSource
from schemas.errors import GistlineError
from tests.support import (
    BODY,
    BUSES,
    GISTLINE,
    OTHER_BODY,
    SAMPLE,
    SHOPS,
    all_rows,
    comment,
    current,
    eventually,
    free_port,
    run,
    running,
    triton_on,
    write_lines,
)


@pytest.fixture
def kafka(brokers, topics):
    """The options that name this test's own topics."""
    names = ["--issues-topic", topics.issues, "--comments-topic", topics.comments]
    return ["--brokers", brokers, *names]


@pytest.fixture
def send(brokers):
    with closing(KafkaProducer(bootstrap_servers=brokers)) as producer:

        def send(topic, value, key=None, **options):
            payload = json.dumps(value).encode() if isinstance(value, dict) else value
            return producer.send(topic, payload, key=key, **options).get()

        yield send


def read_to_end(brokers, topics, offsets):
    with closing(KafkaSource(brokers, topics, offsets, 30, bounded=True)) as source:
        records = source.read(0.1, hold_issues=False)[0]
        while not all(map(source.is_at_end, topics)):
            records += source.read(0.1, hold_issues=False)[0]
    return records


def test_the_stream_through_triton_and_a_backfill_give_the_same_rows(kafka, server, tmp_path):
    streamed, filled = tmp_path / "streamed", tmp_path / "filled"
    for kind in ("issues", "threads"):
        files = sorted(SAMPLE.glob(f"{kind}*"))
        run("publish", kind, *files, *kafka)
        run("backfill", kind, *files, "--out", filled)
    for _ in range(2):
        run("stream", *kafka, "--out", streamed, "--server", server, "--until-caught-up")

    assert len(all_rows(streamed, "titles")) == 12
    assert {r["thread_id"]: r["total_likes"] for r in all_rows(streamed, "summaries")} == {
        "bus-lanes": 605,
        "moviles": 358,
    }
    for table in ("titles", "summaries"):
        ours, theirs = (
            {key: row | {"processed_at": None} for key, row in current(folder, table).items()}
            for folder in (streamed, filled)
        )
        assert ours == theirs


def test_bad_messages_null_keys_and_null_values(kafka, server, topics, send, out):
    send(topics.issues, {"id": "kept", "body": BODY})
    broken = send(topics.issues, b"{broken")
    send(topics.issues, b"")
    send(topics.issues, {"id": "gone", "body": BODY}, key=b"gone")
    send(topics.issues, None, key=b"gone")
    send(topics.issues, None, key=b"\xff")
    send(topics.comments, None, key=b"t")
    send(topics.comments, comment(1, 5))
    send(topics.comments, comment(2, BUSES, at=None), timestamp_ms=1_772_438_400_000)

    result = run("stream", *kafka, "--out", out, "--server", server, "--until-caught-up")
    assert "9 records read" in result.stderr
    assert "null value: 1" in result.stderr
    statuses = {key: row["status"] for key, row in current(out, "titles").items()}
    assert statuses == {"kept": "ok", "gone": "deleted"}
    assert current(out, "summaries")["t"]["event_time"].timestamp() == 1_772_438_400
    rejects = {row["origin"]: row["payload"] for row in all_rows(out, "rejects")}
    assert len(rejects) == 4
    assert rejects[f"{topics.issues}[{broken.partition}]@{broken.offset}"] == "{broken"


def test_topics_that_do_not_exist_count_as_empty(kafka, server, out):
    run("stream", *kafka, "--out", out, "--server", server, "--until-caught-up")
    assert all_rows(out, "titles") == []


def test_a_live_stream_outlasts_its_model_server(kafka, topics, send, out, tmp_path):
    port, log = free_port(), tmp_path / "stream.log"
    options = ["--out", out, "--server", f"127.0.0.1:{port}", "--refresh-interval", 0.5]

    def summary():
        return current(out, "summaries").get("t", {}).get("summary") or ""

    with (
        triton_on(port, tmp_path / "first.log") as triton,
        running([*GISTLINE, "stream", *kafka, *options], log, "Reading") as stream,
    ):
        send(topics.comments, comment(1, BUSES, 9))
        send(topics.comments, comment(2, SHOPS, 5))
        eventually(lambda: BUSES in summary() and SHOPS in summary())
        triton.terminate()
        triton.wait()

        send(topics.issues, {"id": 1, "body": BODY})
        eventually(lambda: "trying again" in log.read_text())
        send(topics.comments, {"type": "delete", "thread_id": "t", "comment_id": 1})
        eventually(lambda: BUSES not in summary())
        assert SHOPS in summary()
        assert all_rows(out, "titles") == []

        with triton_on(port, tmp_path / "second.log"):
            eventually(lambda: all_rows(out, "titles"))
    assert stream.returncode == 0
    assert all_rows(out, "rejects") == []


def test_a_killed_stream_writes_each_version_once(kafka, server, topics, send, out, tmp_path):
    command = ["stream", *kafka, "--out", out, "--server", server]
    for n in range(200):
        send(topics.issues, {"id": n % 100, "body": "", "title": f"{n}"}, key=b"%d" % (n % 100))
    send(topics.issues, b"{broken")
    with running([*GISTLINE, *command], tmp_path / "log", "Reading") as stream:
        eventually(lambda: all_rows(out, "titles"))
        stream.kill()
    send(topics.issues, {"id": 0, "body": OTHER_BODY, "title": "200"}, key=b"0")
    run(*command, "--until-caught-up")
    assert sorted(int(row["original_title"]) for row in all_rows(out, "titles")) == [*range(201)]
    assert current(out, "titles")["0"]["original_title"] == "200"
    assert len(all_rows(out, "rejects")) == 1


def test_a_stream_carries_on_from_a_backfill(kafka, server, topics, send, out, tmp_path):
    archive = write_lines(tmp_path / "in.jsonl", comment(1, BUSES, 9))
    run("backfill", "threads", archive, "--out", out, "--server", server)
    send(topics.comments, {"type": "like", "thread_id": "t", "comment_id": 1, "event_id": "e"})
    run("stream", *kafka, "--out", out, "--server", server, "--until-caught-up")
    row = current(out, "summaries")["t"]
    assert (row["total_likes"], row["viewpoints"][0]["text"]) == (10, BUSES)


def test_aborted_messages_are_not_read_and_markers_do_not_hide_the_end(brokers, topics):
    with closing(KafkaProducer(bootstrap_servers=brokers, transactional_id=topics.issues)) as p:
        p.init_transactions()
        for value, end in ((b"kept", p.commit_transaction), (b"aborted", p.abort_transaction)):
            p.begin_transaction()
            p.send(topics.issues, value, partition=0).get()
            end()
    records = eventually(lambda: read_to_end(brokers, topics, {}))
    assert [record.value for record in records] == [b"kept"]


def test_offsets_that_kafka_no_longer_has_are_never_passed_over_silently(brokers, topics, send):
    for n in range(3):
        send(topics.issues, b"%d" % n, partition=0)
    with closing(KafkaAdminClient(bootstrap_servers=brokers)) as admin:
        admin.delete_records({TopicPartition(topics.issues, 0): 2})
    loss, last = read_to_end(brokers, topics, {(topics.issues, 0): 1})
    assert (loss.damage, last.value) == ("offsets 1 to 1 left Kafka before they were read", b"2")
    with pytest.raises(GistlineError, match="the topic was recreated"):
        read_to_end(brokers, topics, {(topics.issues, 0): 50})


def test_publish_replays_in_the_order_and_at_the_pace_of_event_time(brokers, topics, tmp_path):
    file = write_lines(
        tmp_path / "in.jsonl", comment("late", "x", at=120), comment("early", "x", at=0.5)
    )
    started = time.monotonic()
    publish("threads", [file], brokers, topics.comments, speed=100, wait=30)
    assert time.monotonic() - started >= 1.19
    records = read_to_end(brokers, topics, {})
    assert [json.loads(record.value)["comment_id"] for record in records] == ["early", "late"]


def test_publish_names_a_message_that_is_too_large_and_sends_the_rest(
    kafka, brokers, topics, tmp_path
):
    file = write_lines(tmp_path / "in.jsonl", {"id": 1, "body": "x" * 2**21}, {"id": 2, "body": ""})
    assert f"{file}:1: not sent" in run("publish", "issues", file, *kafka, status=1).stderr
    assert [record.key for record in read_to_end(brokers, topics, {})] == [b"2"]
