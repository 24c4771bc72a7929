"""The main job on a real Kafka broker and a real Triton server."""

import json

from tests.support import (
    BODY,
    BUSES,
    CUSTOMERS,
    GISTLINE,
    ON_TIME,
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


def test_the_stream_through_triton_and_a_backfill_give_the_same_rows(kafka, server, tmp_path):
    streamed, filled = tmp_path / "streamed", tmp_path / "filled"
    lines = [line for file in SAMPLE.glob("threads*") for line in file.read_bytes().splitlines()]
    few = [line for line in lines if json.loads(line).get("comment_id") in (None, "1", "4")]
    files = {"issues": SAMPLE / "issues.jsonl", "threads": write_lines(tmp_path / "in", *few)}
    for kind, file in files.items():
        run("publish", kind, file, *kafka)
        run("backfill", kind, file, "--out", filled)
    for _ in range(2):
        run("stream", *kafka, "--out", streamed, "--server", server, "--until-caught-up")

    assert len(all_rows(streamed, "titles")) == 12
    assert {r["thread_id"]: r["total_likes"] for r in all_rows(streamed, "summaries")} == {
        "bus-lanes": 285,
        "moviles": 193,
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


def test_a_stream_can_spare_issues_whose_titles_are_sound(kafka, server, topics, send, out):
    send(topics.issues, {"id": "poor", "body": BODY, "title": "Help"})
    send(topics.issues, {"id": "sound", "body": BODY, "title": "PDF export drops the last table"})
    options = "--server", server, "--until-caught-up", "--only-poor-titles"
    run("stream", *kafka, "--out", out, *options)
    statuses = {key: row["status"] for key, row in current(out, "titles").items()}
    assert statuses == {"poor": "ok", "sound": "skipped"}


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
        eventually(lambda: ON_TIME in summary() and CUSTOMERS in summary())
        triton.terminate()
        triton.wait()

        send(topics.issues, {"id": 1, "body": BODY})
        eventually(lambda: "trying again" in log.read_text())
        send(topics.comments, {"type": "delete", "thread_id": "t", "comment_id": 1})
        eventually(lambda: ON_TIME not in summary())
        assert CUSTOMERS in summary()
        assert all_rows(out, "titles") == []

        with triton_on(port, tmp_path / "second.log"):
            eventually(lambda: all_rows(out, "titles"))
    assert stream.returncode == 0
    assert all_rows(out, "rejects") == []


def test_a_stream_carries_on_from_a_backfill(kafka, server, topics, send, out, tmp_path):
    archive = write_lines(tmp_path / "in.jsonl", comment(1, BUSES, 9))
    run("backfill", "threads", archive, "--out", out, "--server", server)
    send(topics.comments, {"type": "like", "thread_id": "t", "comment_id": 1, "event_id": "e"})
    run("stream", *kafka, "--out", out, "--server", server, "--until-caught-up")
    row = current(out, "summaries")["t"]
    assert (row["total_likes"], row["viewpoints"][0]["text"]) == (10, BUSES)
