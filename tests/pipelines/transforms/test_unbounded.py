"""The unbounded pipeline's state and timers, on the clock of a `TestStream`."""

from functools import partial

import pytest

from gistline.model_server.engines import Engine
from gistline.pipelines.core.freshness import Timing
from gistline.pipelines.monitoring.overview import overview_of
from gistline.pipelines.settings import Hints, Settings
from gistline.pipelines.storage.compaction import compact
from gistline.pipelines.storage.folder import Folder
from gistline.pipelines.storage.state import images
from gistline.pipelines.transforms import keyed_issues, unbounded
from gistline.schemas.errors import ModelCrashError, ServerUnavailableError
from gistline.training.refit.examples import Sources
from gistline.training.refit.thread_harvest import harvest_threads
from tests.faults.fragile import lead_model
from tests.old_release import FIXTURES
from tests.pipelines.transforms.playing import play_stream
from tests.support import BODY, BUSES, SHOPS, all_rows, comment, current, delete, holds, like

TIMING = Timing(refresh_interval=10, max_staleness=20, archive_after=60)


@pytest.fixture
def play(out, tmp_path):
    models = (lead_model(tmp_path / "lead"),)
    return partial(play_stream, Settings(out, models=models, method="extractive", timing=TIMING))


def totals(out):
    rows = sorted(all_rows(out, "summaries"), key=lambda row: row["revision"])
    return [row["total_likes"] for row in rows]


def test_a_burst_is_one_summary_and_a_like_does_not_open_the_thread(play, out, asked, monkeypatch):
    written, image = [], images.encode_thread
    monkeypatch.setattr(images, "encode_thread", lambda key: written.append(key) or image(key))
    likes = {second: [like(1, second), like(1, 3)] for second in range(3, 10)}
    play({0: [comment(1, BUSES, 100)], 1: [comment(2, SHOPS)]} | likes, until=18)
    assert totals(out) == [100, 107]
    assert (len(asked), len(written)) == (1, 2)


def test_a_quiet_thread_leaves_the_state_and_comes_back_whole(play, out):
    early = [comment(1, BUSES, 5), comment(2, SHOPS), comment(3, BODY), like(1, "a")]
    play({0: early, 70: [like(1, "a"), like(1, "b")]}, until=100)
    assert len(list(out.glob("_state/threads/*"))) == 1
    assert (totals(out)[0], totals(out)[-1]) == (6, 7)
    assert overview_of(Folder.at(out)).driver == "cluster stream"
    (example,) = harvest_threads(Sources.of([str(out)], Hints()), 0, None).examples
    assert [c.text for c in example.item.thread.comments] == [BUSES, SHOPS, BODY]


def test_a_deletion_waits_for_no_interval_and_compaction_purges_it(play, out):
    issues = [{"id": 1, "body": BODY}, {"id": 2, "body": 5}]
    gone = [delete(2), {"id": 1, "deleted": True}]
    play({0: [comment(1, BUSES, 3), comment(2, SHOPS, 9), *issues], 3: gone}, until=9)
    assert SHOPS not in (current(out, "summaries")["t"]["summary"] or "")
    assert current(out, "titles")["1"]["status"] == "deleted"
    assert len(all_rows(out, "rejects")) == 1
    assert holds(out, SHOPS)
    compact(Folder.at(out))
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


def test_an_issue_that_is_deleted_while_it_waits_gets_no_title(play, out, asked):
    play(
        {0: [{"id": 1, "body": BODY}, {"id": 1, "deleted": True}, {"id": 2, "body": SHOPS}]},
        until=6,
    )
    assert [row["status"] for row in all_rows(out, "titles") if row["issue_id"] == "1"] == [
        "deleted"
    ]
    assert not any(BODY.encode() in request for request in asked)


def test_issues_that_wait_together_share_a_call(play, out, monkeypatch):
    calls, answer = [], Engine.answer
    monkeypatch.setattr(Engine, "answer", lambda e, own: calls.append(len(own)) or answer(e, own))
    play({0: [{"id": n, "body": f"{BODY} Step {n}."} for n in range(12)]}, until=6)
    assert (calls, len(current(out, "titles"))) == ([12], 12)


def test_a_title_that_waited_in_release_27719efs_state_is_written(play, out, monkeypatch):
    known, job = (FIXTURES / "issue-state").read_text().splitlines()
    monkeypatch.setattr(keyed_issues, "decode_issue", lambda own: images.decode_issue(own or known))
    monkeypatch.setattr(unbounded, "_nothing", lambda _: [(0, job)])
    play({0: [like(1, "a")]}, until=9)
    (row,) = all_rows(out, "titles")
    assert (row["issue_id"], row["status"], row["revision"]) == ("7", "ok", 9_000_000)


def test_an_issue_that_crashes_the_model_is_found_while_others_keep_coming(play, out, monkeypatch):
    crashes, answer = [], Engine.answer

    def fragile(engine, requests):
        if any(b"poison" in request for request in requests):
            crashes.append(len(requests))
            raise ModelCrashError("It died.")
        return answer(engine, requests)

    monkeypatch.setattr(Engine, "answer", fragile)
    script = {n: [{"id": f"{n}{k}", "body": f"{BODY} {n}{k}"} for k in "ab"] for n in range(30)}
    script[0].append({"id": "bad", "body": "poison"})
    play(script, until=60)
    assert crashes == [3, 1, 1, 1]
    assert [row["cause"] for row in all_rows(out, "rejects")] == ["model crashed"]
    assert len(current(out, "titles")) == 60


def test_a_replay_that_ends_where_its_checkpoint_was_still_outranks_the_first_try(play, out):
    first, second, third = (
        {"id": 1, "body": b, "updated_at": n} for n, b in enumerate((BODY, SHOPS, BODY), 1)
    )
    play({0: [first], 3: [second]}, until=9)
    play({0: [first], 3: [second, third]}, until=9)
    assert "PDF" in current(out, "titles")["1"]["title"]
