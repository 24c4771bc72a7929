"""The stored threads, driven by a clock of the test's own."""

from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistline.model_server.engines import load_engine, shipped_model
from gistline.pipelines.fold import Stamp, facts_of, fold, thread_of
from gistline.pipelines.freshness import Timing
from gistline.pipelines.state.database import open_database
from gistline.pipelines.state.facts import FactStore
from gistline.pipelines.state.threads import ThreadStore
from gistline.pipelines.summarizing import Policy
from gistline.schemas.events import Comment, Delete, Like, Likes
from tests.pipelines.test_fold import EVENTS
from tests.support import BUSES, ON_TIME, SHOPS


def folded(events):
    return fold(fact for event in events for fact in facts_of(event, Stamp(0)))


@contextmanager
def empty_store():
    with open_database(Path(":memory:")) as db:
        yield db, ThreadStore(db, Policy(), Timing(10, max_staleness=300, archive_after=1000))


@given(EVENTS, st.data())
def test_any_order_repetition_batching_or_archiving_stores_the_same_thread(events, data):
    left = data.draw(st.permutations(events + events[::2]))
    with empty_store() as (db, store):
        while left:
            cut = data.draw(st.integers(1, len(left)))
            store.absorb("t", folded(left[:cut]), now=1)
            left = left[cut:]
            if left and data.draw(st.booleans()):
                store.put_away("t")
        stored, expected = thread_of(FactStore(db, "t").load()), thread_of(folded(events))
    assert (stored.title, stored.comments, stored.deleted) == (
        expected.title,
        expected.comments,
        expected.deleted,
    )


class Desk:
    def __init__(self, db, store):
        self.db, self.store, self.rows, self.asked = db, store, [], []

    def send(self, now, *events):
        row = self.store.absorb(events[0].thread_id, folded(events), now)
        self.rows += filter(None, [row])

    def jobs(self, now):
        self.rows += self.store.look(now, now, exact=False)
        return self.store.next_jobs(now, 8, now, 60)

    def answer(self, job, now):
        self.asked.append(job.thread_id)
        request = job.request().model_dump_json().encode()
        (reply,) = load_engine(shipped_model("threads")).answer([request])
        self.rows += self.store.complete(job, job.finish(reply), now, now)

    def work(self, now):
        for job in self.jobs(now):
            self.answer(job, now)

    def quoted(self):
        return [view.text for view in self.rows[-1].viewpoints]


@pytest.fixture
def desk():
    """A thread that was summarized at 102."""
    with empty_store() as parts:
        desk = Desk(*parts)
        desk.send(
            100, Comment("t", "1", BUSES, None, 100, 1), Comment("t", "2", SHOPS, None, 50, 1)
        )
        desk.work(102)
        yield desk


def test_a_burst_of_likes_costs_one_call_when_the_interval_is_over(desk):
    for n in range(500):
        desk.send(103 + n / 100, Like("t", "2", str(n), at=2))
        desk.work(103 + n / 100)
    assert len(desk.asked) == 1
    desk.work(112)
    assert (len(desk.asked), desk.quoted(), desk.rows[-1].total_likes) == (2, [SHOPS, BUSES], 650)


def test_a_slight_shift_updates_the_counts_now_and_the_summary_within_the_staleness(desk):
    desk.send(120, Likes("t", "1", 115, at=2))
    desk.work(122)
    assert (len(desk.asked), desk.rows[-1].total_likes) == (1, 165)
    desk.work(122 + 300)
    assert (len(desk.asked), desk.store.waiting()) == (2, 0)


def test_a_deletion_waits_for_no_interval_and_no_model(desk):
    desk.send(102.5, Delete("t", "1"))
    assert (desk.quoted(), desk.rows[-1].total_likes, len(desk.asked)) == ([SHOPS], 50, 1)


def test_an_answer_that_was_under_way_does_not_bring_deleted_text_back(desk):
    desk.send(120, Likes("t", "1", 900, at=2))
    (job,) = desk.jobs(122)
    desk.send(123, Delete("t", "1"))
    desk.answer(job, 124)
    assert not any(ON_TIME in row.summary for row in desk.rows[1:])


def test_a_quiet_thread_leaves_and_comes_back_with_its_likes_and_deletions(desk):
    desk.send(110, Delete("t", "2"), Like("t", "1", "once", at=2))
    desk.work(112)
    assert (desk.store.quiet(1109), desk.store.quiet(1110)) == ([], ["t"])
    desk.store.put_away("t")
    assert desk.db.execute("SELECT count(*) FROM facts").fetchone() == (0,)

    late = Comment("t", "2", SHOPS, at=9), Like("t", "1", "once", at=9), Like("t", "1", "new", at=9)
    desk.send(5000, *late)
    desk.work(5002)
    assert (desk.quoted(), desk.rows[-1].total_likes) == ([BUSES], 102)


def test_a_like_takes_the_same_steps_in_a_long_thread_as_in_a_short_one():
    def steps(comments):
        taken = []
        with empty_store() as (db, store):
            store.absorb("t", folded(Comment("t", str(n), "Hi", at=1) for n in range(comments)), 1)
            db.set_progress_handler(lambda: taken.append(1), 1)
            store.absorb("t", folded([Like("t", "7", "e", at=2)]), 2)
        return len(taken)

    assert steps(9_000) == steps(90) > 0


def test_a_long_thread_takes_turns_with_the_short_ones(desk):
    desk.send(200, *(Comment("long", str(n), BUSES, at=1) for n in range(600)))
    for n in range(20):
        desk.send(201, Comment(f"short {n}", "1", SHOPS, at=1))
    sizes = []
    for now in range(210, 215):
        jobs = desk.jobs(now)
        sizes.append([job.thread_id for job in jobs] == ["long"] or len(jobs))
        for job in jobs:
            if job.thread_id == "long":
                desk.store.complete(job, None, now, now)  # The model has not finished reading it.
            else:
                desk.answer(job, now)
    assert sizes == [True, 8, 8, 4, True]
