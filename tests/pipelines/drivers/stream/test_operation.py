"""What an operator sees of a running stream, and can do to it."""

import json
import signal
import sqlite3
from contextlib import closing, contextmanager
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from kafka import KafkaAdminClient
from prometheus_client.parser import text_string_to_metric_families

from gistline.pipelines.settings import Topics
from tests.pipelines.sources.kafka.reading import read_to_end
from tests.support import (
    BODY,
    BUSES,
    CUSTOMERS,
    GISTLINE,
    OTHER_BODY,
    SHOPS,
    all_rows,
    comment,
    current,
    delete,
    eventually,
    free_port,
    holds,
    like,
    run,
    running,
)


@pytest.fixture
def live(kafka, server, out, tmp_path):
    @contextmanager
    def live(*options):
        command = [*GISTLINE, "stream", *kafka, "--out", out, "--server", server, *options]
        with running([*command, "--refresh-interval", 0.5], tmp_path / "log", "Reading") as stream:
            yield stream

    return live


def page(port, path):
    try:
        with urlopen(f"http://127.0.0.1:{port}{path}") as answer:
            return answer.status, answer.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()


def metrics(port):
    return {
        (sample.name.removeprefix("gistline_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(page(port, "/metrics")[1])
        for sample in family.samples
    }


def test_metrics_status_and_logs_tell_what_happened(live, topics, send, out, tmp_path):
    port = free_port()
    send(topics.issues, {"id": 1, "body": BODY, "updated_at": 1}, key=b"1")
    send(topics.issues, b"{broken")
    send(topics.comments, b"[" * 100_000)
    with live("--metrics-port", port, "--log-format", "json") as stream:
        eventually(lambda: metrics(port)["rows_total", "titles"] == 1)
        send(topics.issues, {"id": 1, "body": BODY, "project": "p", "updated_at": 2}, key=b"1")
        eventually(lambda: metrics(port)["rows_total", "titles"] == 2)
        assert metrics(port)["model_requests_total", "titles"] == 1
        send(topics.issues, {"id": 1, "body": OTHER_BODY, "updated_at": 3}, key=b"1")
        eventually(lambda: metrics(port)["rows_total", "titles"] == 3)
        assert "memory" in current(out, "titles")["1"]["title"].lower()
        expected = {
            ("events_total",): 5,
            ("rejects_total", "invalid JSON"): 1,
            ("rejects_total", "too deep"): 1,
            ("model_calls_total", "titles"): 2,
            ("model_call_seconds_count", "titles"): 2,
            ("staleness_seconds", "titles"): 0,
            ("healthy",): 1,
        }
        seen = metrics(port)
        assert {key: seen[key] for key in expected} == expected
        assert [count for key, count in seen.items() if key[0] == "lag_records"] == [0] * 6
        assert "invalid JSON 1" in run("status", out).stdout
        assert json.loads(run("status", out, "--json").stdout)["records"] == 5
        stream.send_signal(signal.SIGINT)
        assert stream.wait(30) == 0
    assert "not running" in run("status", out, status=1).stdout
    lines = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert [line["records"] for line in lines if line.get("event") == "done"] == [5]


def test_health_fails_while_commits_stop_and_passes_when_they_resume(live, out):
    port = free_port()
    with live("--metrics-port", port, "--unhealthy-after", 2):
        eventually(lambda: page(port, "/healthz") == (200, "ok\n"))
        with closing(sqlite3.connect(out / "_state" / "state.sqlite")) as db:
            db.execute("BEGIN IMMEDIATE")
            eventually(lambda: page(port, "/healthz")[0] == 503)
        eventually(lambda: page(port, "/healthz")[0] == 200)


def test_a_running_stream_compacts_on_request_and_refuses_a_second(live, kafka, topics, send, out):
    send(topics.comments, comment(1, BUSES, 9))
    send(topics.comments, comment(2, SHOPS, 5))
    with live() as stream:
        eventually(lambda: current(out, "summaries"))
        assert "Another Gistline process" in run("stream", *kafka, "--out", out, status=1).stderr
        send(topics.comments, delete(2))
        eventually(lambda: CUSTOMERS not in current(out, "summaries")["t"]["summary"])
        assert SHOPS in str(all_rows(out, "summaries"))
        run("compact", out)
        assert not holds(out, CUSTOMERS)
        assert stream.poll() is None


def test_a_stream_archives_and_purges_by_itself(live, topics, send, out, tmp_path):
    def archived():
        with closing(sqlite3.connect(out / "_state" / "state.sqlite")) as db:
            return db.execute("SELECT thread_id FROM archive").fetchall()

    send(topics.comments, comment(1, BUSES, 9))
    send(topics.comments, comment(2, SHOPS, 5))
    with live("--archive-after", 1, "--purge-after", 1):
        eventually(archived)
        send(topics.comments, like(1, "late"))
        send(topics.comments, delete(2))
        eventually(lambda: "Purged the text of 1 deletion" in (tmp_path / "log").read_text())
        eventually(lambda: current(out, "summaries")["t"]["total_likes"] == 10)
    assert not holds(out, CUSTOMERS)


def test_offsets_are_mirrored_and_rows_published(kafka, brokers, server, topics, send, out):
    group, rows = f"group-{topics.issues}", Topics(f"rows-{topics.issues}", "none")
    send(topics.issues, {"id": 1, "body": BODY}, partition=1)
    send(topics.comments, comment(1, BUSES, 9), partition=2)
    options = ["--group", group, "--output-topic", rows.issues, "--until-caught-up"]
    for _ in range(2):
        run("stream", *kafka, "--out", out, "--server", server, *options)
    with closing(KafkaAdminClient(bootstrap_servers=brokers)) as admin:
        mirrored = admin.list_group_offsets(group)[group]
    assert {tuple(p): at.offset for p, at in mirrored.items() if at.offset} == {
        (topics.issues, 1): 1,
        (topics.comments, 2): 1,
    }
    published = sorted((r.key, json.loads(r.value)) for r in read_to_end(brokers, rows)[0])
    assert [key for key, _ in published] == [b"summaries:t", b"titles:1"]
    assert published[0][1]["summary"] == current(out, "summaries")["t"]["summary"]


def test_webhooks_and_a_newsrooms_own_events_are_read(kafka, server, topics, send, out, tmp_path):
    config = tmp_path / "gistline.toml"
    config.write_text("""
        [stream.map]
        type = "event"
        thread_id = "story.id"
        comment_id = "post.id"
        text = "post.body"
        like.event_id = "uuid"
        types = { comment = "posted", like = "upvoted", skip = "*" }
    """)
    post = {"story": {"id": 7}, "post": {"id": "a", "body": BUSES}}
    for event in ("posted", "upvoted", "viewed"):
        send(topics.comments, {"event": event, "uuid": event, **post})
    hook = {"issue": {"number": 5, "body": BODY}, "repository": {"full_name": "acme/notes"}}
    send(topics.issues, {"action": "opened", **hook})
    options = ["--out", out, "--server", server, "--until-caught-up"]
    assert "other event: 1" in run("--config", config, "stream", *kafka, *options).stderr
    assert current(out, "summaries")["7"]["total_likes"] == 1
    assert current(out, "titles")["acme/notes#5"]["status"] == "ok"
