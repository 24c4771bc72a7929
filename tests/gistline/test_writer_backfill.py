"""`backfill threads --writer` with the shipped model."""

import sys
from pathlib import Path

import pytest

from gistline.schemas.rows import SummaryRow
from tests.support import (
    BUSES,
    SHOPS,
    comment,
    current,
    free_port,
    holds,
    run,
    running,
    write_lines,
)
from tests.writers import mock_writer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
HEADLINE = "Council plans a bus lane on the High Street"
EXCLUDED = "My neighbour at number nine thinks that the lane will be a waste of public money."


@pytest.fixture
def real_writer(tmp_path):
    """Its URL and its log."""
    port, log = free_port(), tmp_path / "writer.log"
    program = Path(sys.executable).with_name("transformers")
    options = "--host", "127.0.0.1", "--port", port, "--device", "cpu", "--dtype", "float32"
    with running([program, "serve", MODEL, *options], log, "Uvicorn running"):
        yield f"http://127.0.0.1:{port}/v1", log


@pytest.fixture
def backfill(tmp_path, out):
    file = write_lines(
        tmp_path / "thread.jsonl",
        {"type": "article", "thread_id": "t", "title": HEADLINE, "at": 1},
        comment("buses", BUSES, 9),
        comment("shops", SHOPS, 5),
        comment("excluded", EXCLUDED, 7) | {"quotable": False},
    )

    def backfill(url, *options, **env):
        writer = "--writer", url, "--writer-model", MODEL, *options
        result = run("backfill", "threads", file, "--out", out, *writer, env=env)
        row = SummaryRow.model_validate(current(out, "summaries")["t"])
        assert (row.status, row.method) == ("ok", "points")
        assert row.summary
        assert row.viewpoints
        assert all(view.point and view.comment_id in ("buses", "shops") for view in row.viewpoints)
        return row, result.stderr

    return backfill


def test_a_real_server_drafts_the_points(real_writer, backfill):
    url, log = real_writer
    row, _ = backfill(url, "--writer-deadline", 300, "--writer-calls", 1)
    assert log.read_text().count('/v1/chat/completions HTTP/1.1" 200') == 2
    # So small a model may fail the checks, but its answers must arrive and be understood.
    assert "the writer's server" not in (row.reason or "")


def test_the_shipped_writer_stands_in_and_no_secret_is_kept(backfill, out):
    with mock_writer() as mock:
        mock.respond = lambda call: (401, str(call).encode())
        url = f"{mock.url}?token=hunter2"
        row, messages = backfill(url, GISTLINE_WRITER_KEY="hunter3", GISTLINE_DEBUG="1")
    assert "refused the key" in row.reason
    assert {call.data["comment"] for call in mock.calls} == {BUSES, SHOPS}
    assert {call.data["headline"] for call in mock.calls} == {HEADLINE}
    assert "hunter" not in messages
    assert not holds(out, "hunter")
