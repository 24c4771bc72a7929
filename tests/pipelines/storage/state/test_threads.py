"""SQLite, memory and an image of memory hold the same thread."""

from contextlib import contextmanager
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistline.pipelines.core.comments import content_of
from gistline.pipelines.core.fold import thread_of
from gistline.pipelines.core.freshness import Timing
from gistline.pipelines.core.memory import MemoryThread, ThreadImage
from gistline.pipelines.core.summarizing import SummaryPolicy
from gistline.pipelines.core.thread_rules import ThreadRules
from gistline.pipelines.storage.state.database import open_database
from gistline.pipelines.storage.state.images import decode_thread, encode_thread
from gistline.pipelines.storage.state.scheduler import Scheduler
from gistline.pipelines.storage.state.threads import ThreadStore
from gistline.schemas.events import Comment, Delete, Like
from tests.pipelines.core.desk import folded
from tests.pipelines.core.test_fold import EVENTS

RULES = ThreadRules(SummaryPolicy(), Timing())


@contextmanager
def empty_store():
    with open_database(Path(":memory:")) as db:
        yield db, ThreadStore(db)


def send(store, now, *events):
    with store.open(events[0].thread_id, now) as thread:
        return RULES.on_facts(thread, folded(events), now)


def look(store, now):
    for key in store.due(now, 100):
        with store.open(key, now) as thread:
            RULES.on_due(thread, now, exact=True)


@given(EVENTS.filter(bool), st.data())
def test_any_order_repetition_batching_or_archiving_stores_the_same_thread(events, data):
    left, image = data.draw(st.permutations(events + events[::2])), ThreadImage(MemoryThread("t"))
    with empty_store() as (_, store):
        while left:
            cut = data.draw(st.integers(1, len(left)))
            assert send(store, 1, *left[:cut]) == RULES.on_facts(image.state, folded(left[:cut]), 1)
            left = left[cut:]
            if data.draw(st.booleans()):
                store.put_away("t")
                image = decode_thread(encode_thread(image))
        threads = [thread_of(content_of(state)) for state in (store.read("t"), image.state)]
    assert threads[0] == threads[1]
    assert replace(threads[0], time=None) == replace(thread_of(folded(events)), time=None)


def test_a_quiet_thread_leaves_and_comes_back_with_its_likes_and_deletions():
    with empty_store() as (db, store):
        send(store, 110, Delete("t", "2"), Like("t", "1", "once", at=2))
        assert store.quiet(110, 9) == []
        look(store, 112)
        assert (store.quiet(109, 9), store.quiet(110, 9)) == ([], ["t"])
        store.put_away("t")
        assert db.execute("SELECT count(*) FROM facts").fetchone() == (0,)

        late = [Comment("t", key, "Hi", at=1) for key in "12"]
        send(store, 5000, *late, Like("t", "1", "once", at=9), Like("t", "1", "new", at=9))
        assert store.read("t").totals() == {"1": 2}


@pytest.mark.parametrize("earlier", ["comments", "likes"])
def test_a_like_takes_the_same_steps_in_a_thread_of_100_and_of_100_000(earlier):
    def steps(size):
        taken, keys = [], map(str, range(size))
        events = [
            Comment("t", k, "Hi", at=1) if earlier == "comments" else Like("t", "7", k, at=1)
            for k in keys
        ]
        with empty_store() as (db, store):
            send(store, 1, *events)
            db.set_progress_handler(lambda: taken.append(1), 1)
            send(store, 2, Like("t", "7", "e", at=2))
        return len(taken)

    assert steps(100_000) == steps(100) > 0


def test_a_deleted_comments_link_is_not_kept_in_any_order():
    for events in permutations([Comment("t", "1", "Hi", at=1, url="/secret"), Delete("t", "1")]):
        with empty_store() as (db, store):
            for event in events:
                send(store, 1, event)
            assert not any("secret" in line for line in db.iterdump())


def test_a_long_thread_takes_turns_with_the_short_ones():
    with empty_store() as (db, store):
        send(store, 200, *(Comment("long", str(n), "Hi", at=1) for n in range(600)))
        for n in range(20):
            send(store, 201, Comment(f"short {n}", "1", "Hi", at=1))
        look(store, 210)
        scheduler, sizes = Scheduler(db), []
        for now in range(210, 215):
            keys = list(scheduler.next(now, 8, now))
            sizes.append(keys == ["long"] or len(keys))
            for key in keys:
                scheduler.taken(key, now, finished=key != "long")
                with store.open(key, now) as thread:
                    thread.header.ask_at = thread.header.ask_at if key == "long" else None
    assert sizes == [True, 8, 8, 4, True]
