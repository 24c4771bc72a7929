"""The unbounded pipeline's state and timers, on the clock of a `TestStream`."""

import json

import apache_beam as beam
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing import test_stream
from apache_beam.transforms.window import TimestampedValue

from gistline.model_server.engines import Engine
from gistline.pipelines.cluster.thread_key import ThreadKey
from gistline.pipelines.freshness import Timing
from gistline.pipelines.parsing import Chunk
from gistline.pipelines.settings import Settings
from gistline.pipelines.shared.folder import SharedFolder
from gistline.pipelines.shared.storage import Storage
from gistline.pipelines.shared.upkeep import compact_shared
from gistline.pipelines.sources.record import Record
from gistline.pipelines.transforms.unbounded import Process, WriteTables
from gistline.schemas.errors import ServerUnavailableError
from tests.support import BODY, BUSES, SHOPS, all_rows, comment, current, delete, holds, like

START = 4_000_000_000  # Ahead of the wall clock, which a timer never lags behind.
TIMING = Timing(refresh_interval=10, max_staleness=20, archive_after=60)


@pytest.fixture
def folder(out):
    folder = SharedFolder(Storage.at(out))
    folder.claim("stream", 2)
    return folder


@pytest.fixture
def play(out, folder):
    def play(script, until):
        """`script` has the events of each second. The clock moves a second at a time."""
        stream = test_stream.TestStream(coder=beam.coders.PickleCoder())
        stream.advance_processing_time(START)
        for second in range(until):
            if events := script.get(second):
                chunk = Chunk(0, [record(event) for event in events], measures_progress=True)
                stream.add_elements([TimestampedValue(chunk, START + second)])
            stream.advance_processing_time(1)
        stream.advance_watermark_to_infinity()
        settings = Settings(out, method="extractive", timing=TIMING)
        options = PipelineOptions([], streaming=True)
        with beam.Pipeline("BundleBasedDirectRunner", options) as pipeline:
            _ = pipeline | stream | Process(settings, folder.storage, 2) | WriteTables(folder, 2)

    return play


def record(event):
    kind = "threads" if "thread_id" in event else "issues"
    return Record(kind, "topic[0]@0", json.dumps(event).encode(), 0)


def totals(out):
    rows = sorted(all_rows(out, "summaries"), key=lambda row: row["revision"])
    return [row["total_likes"] for row in rows]


def test_a_burst_is_one_summary_and_a_like_does_not_open_the_thread(play, out, asked, monkeypatch):
    written, image = [], ThreadKey.image
    monkeypatch.setattr(ThreadKey, "image", lambda key: written.append(key) or image(key))
    likes = {second: [like(1, second), like(1, 3)] for second in range(3, 10)}
    play({0: [comment(1, BUSES, 100)], 1: [comment(2, SHOPS)]} | likes, until=18)
    assert totals(out) == [100, 107]
    assert (len(asked), len(written)) == (1, 2)


def test_a_quiet_thread_leaves_the_state_and_comes_back_whole(play, out):
    early = [comment(1, BUSES, 5), like(1, "a")]
    play({0: early, 70: [like(1, "a"), like(1, "b")]}, until=100)
    assert len(list(out.glob("_state/threads/*"))) == 1
    assert (totals(out)[0], totals(out)[-1]) == (6, 7)


def test_a_deletion_waits_for_no_interval_and_compaction_purges_it(play, out, folder):
    issues = [{"id": 1, "body": BODY}, {"id": 2, "body": 5}]
    gone = [delete(2), {"id": 1, "deleted": True}]
    play({0: [comment(1, BUSES, 3), comment(2, SHOPS, 9), *issues], 3: gone}, until=9)
    assert SHOPS not in (current(out, "summaries")["t"]["summary"] or "")
    assert current(out, "titles")["1"]["status"] == "deleted"
    assert len(all_rows(out, "rejects")) == 1
    assert holds(out, SHOPS)
    compact_shared(folder)
    assert not holds(out, SHOPS)
    assert not holds(out, "PDF")


def test_work_waits_in_the_state_while_the_model_is_away(play, out, monkeypatch):
    failures, answer = {"titles": 2, "threads": 2}, Engine.answer

    def unsteady(engine, requests):
        failures[engine.task] -= 1
        if failures[engine.task] >= 0:
            raise ServerUnavailableError("Triton is away.")
        return answer(engine, requests)

    monkeypatch.setattr(Engine, "answer", unsteady)
    issue = {"id": 1, "body": BODY, "updated_at": 9}
    play({0: [comment(1, BUSES), issue], 1: [issue, issue | {"updated_at": 8}]}, until=25)
    assert [row["status"] for row in all_rows(out, "titles")] == ["ok"]
    assert BUSES in current(out, "summaries")["t"]["summary"]
    assert set(failures.values()) == {-1}


def test_a_replay_in_other_batches_outranks_the_rows_of_the_first_try(play, out):
    events = [comment(1, BUSES), *(like(1, n) for n in range(4))]
    play({0: events[:1], 13: events[1:2], 26: events[2:3]}, until=45)
    play({0: events}, until=9)
    assert list(dict.fromkeys(totals(out))) == [0, 1, 2, 4]
    assert current(out, "summaries")["t"]["total_likes"] == 4
