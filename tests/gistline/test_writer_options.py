import hashlib
import os
import pickle
from dataclasses import replace

import pytest

import gistline
from gistline.cli.groups import job_settings
from gistline.pipelines.core.fold import Thread
from gistline.pipelines.core.summarizing import SummaryJob, SummaryPolicy
from gistline.pipelines.drivers.backfill import backfill
from gistline.pipelines.settings import Settings, Writer
from gistline.pipelines.transforms.inference import JobHandler, handlers_for
from gistline.schemas.errors import UsageError
from gistline.schemas.inference import INTERFACE, ThreadComment
from tests.support import BUSES, comment, current, write_lines
from tests.writers import mock_writer, wanting_model

URL = "http://127.0.0.1:8000/v1"  # Never called.


class Model:
    answer = staticmethod(wanting_model)


def settings_for(out, **options):
    return job_settings.__wrapped__(None, str(out), **options)


def job_for(settings, memo=None):
    thread = Thread("A lane", None, [ThreadComment(id="1", text=BUSES)], False, 1)
    return SummaryJob("t", thread, 1, memo, settings.summary_policy())


@pytest.mark.parametrize(
    ("url", "model", "method", "key", "message"),
    [
        (URL, None, None, "", "Give both"),
        (None, "big", None, "", "Give both"),
        (URL, "big", "extractive", "", "does not go with --method extractive"),
        ("127.0.0.1:8000", "big", None, "", "base URL"),
        ("ftp://me:hunter2@127.0.0.1", "big", None, "", "base URL"),
        ("http://127.0.0.1:hunter2", "big", None, "", "base URL"),
        ("http://me:2/hunter2@127.0.0.1", "big", None, "", "base URL"),
        ("http://[hunter2", "big", None, "", "base URL"),
        ("http://me:hunter2@127.0.0.1", "big", None, "hunter2", "not both"),
        (URL, "big", None, "hunter2\nx", "must be ASCII"),
    ],
)
def test_a_wrong_writer_is_refused(monkeypatch, url, model, method, key, message):
    monkeypatch.setenv("GISTLINE_WRITER_KEY", key)
    with pytest.raises(UsageError, match=message) as refusal:
        gistline.summarize_thread([], writer=url, writer_model=model, method=method)
    assert "hunter2" not in str(refusal.value)


def test_secrets_reach_the_server_but_not_the_graph(out, monkeypatch):
    monkeypatch.setenv("GISTLINE_WRITER", "")
    monkeypatch.setenv("GISTLINE_WRITER_KEY", "hunter3")
    with mock_writer() as mock:
        settings = settings_for(out, writer=f"{mock.url}?token=hunter2", writer_model="big")
        (threads,) = handlers_for(settings, ["threads"])
        graph = pickle.dumps((settings, threads, job_for(settings)))
        assert b"hunter" not in graph

        _, handler, job = pickle.loads(graph)
        (outcome,) = handler.run_inference([(0, job)], Model())
        assert BUSES in outcome.result.reply.summary
        assert "hunter" not in outcome.result.model_dump_json()
        assert mock.calls[0].path.endswith("?token=hunter2")
        assert mock.calls[0].headers["authorization"] == "Bearer hunter3"

    os.environ["GISTLINE_WRITER"] = ""  # As on a worker that was not told.
    (outcome,) = handler.run_inference([(0, job)], Model())
    assert "whole URL in GISTLINE_WRITER" in str(outcome.error)


def test_the_default_policy_is_that_of_older_folders():
    before = f"120 None {SummaryPolicy().blocked.pattern}"
    assert SummaryPolicy().fingerprint == hashlib.sha256(before.encode()).hexdigest()[:16]


def test_another_screen_or_writer_asks_the_model_again(out):
    first = Settings(out, method="points", writer=Writer(URL, "big"))
    memo = job_for(first).finish(b"{}")
    assert job_for(replace(first, writer=Writer(URL, "big", 5, 1)), memo).request() is None
    writers = None, Writer(URL, "bigger"), Writer(f"{URL}/other", "big")
    for other in [replace(first, screen="strict"), *(replace(first, writer=w) for w in writers)]:
        request = job_for(other, memo).request()
        assert (request.interface, request.screen) == (INTERFACE, other.screen)
        assert other.summary_policy().fingerprint != memo.policy


def test_a_backfill_calls_a_writer_once_and_again_for_another_model(out, tmp_path, monkeypatch):
    monkeypatch.setattr(JobHandler, "load_model", lambda _: Model())
    file = write_lines(tmp_path / "in.jsonl", comment(1, BUSES))
    with mock_writer() as mock:
        for name in ("big", "big", "bigger"):
            backfill("threads", [file], settings_for(out, writer=mock.url, writer_model=name))
    assert [call.body["model"] for call in mock.calls] == ["big", "bigger"]
    assert BUSES in current(out, "summaries")["t"]["summary"]
