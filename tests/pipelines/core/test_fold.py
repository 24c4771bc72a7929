from hypothesis import given
from hypothesis import strategies as st

from gistline.pipelines.core.fold import UNTIMED, Stamp, facts_of, fold, merge, thread_of
from gistline.schemas.events import Article, Comment, Delete, Like, Likes


def folded(events, run=1):
    """Events without a time arrive as the lines of a file do."""
    stamped = enumerate(events, start=1)
    return fold(fact for n, event in stamped for fact in facts_of(event, Stamp(UNTIMED, run, n)))


def comments(*events):
    return [(c.id, c.text, c.likes) for c in thread_of(folded(events)).comments]


def test_likes_are_the_newest_count_plus_the_deltas_after_it():
    assert comments(
        Like("t", "c", "early", at=1),
        Likes("t", "c", 50, at=2),
        Likes("t", "c", 10, at=3),
        Like("t", "c", "included", at=3),
        Like("t", "c", "late", delta=5, at=4),
        Like("t", "c", "undone", delta=-1, at=5),
        Comment("t", "c", "Hello", at=0),
    ) == [("c", "Hello", 14)]


def test_a_repeated_like_counts_once_at_its_first_time():
    hello = Comment("t", "c", "Hello", at=0)
    repeated = [Like("t", "c", "e", at=1), Like("t", "c", "e", at=3)]
    assert comments(hello, *repeated) == [("c", "Hello", 1)]
    assert comments(hello, *repeated, Likes("t", "c", 7, at=2)) == [("c", "Hello", 7)]


def test_at_equal_times_the_larger_count_wins():
    assert comments(Comment("t", "c", "Hi", likes=-2, at=1), Likes("t", "c", -9, at=1)) == [
        ("c", "Hi", -2)
    ]


def test_an_edit_without_likes_keeps_them():
    edited = comments(Comment("t", "c", "New", at=2), Comment("t", "c", "Old", likes=4, at=1))
    assert edited == [("c", "New", 4)]


def test_an_exclusion_outlasts_an_edit_until_it_is_lifted_and_wins_a_tie():
    def quotable(*flags):
        events = [Comment("t", "c", f"Edit {at}", at=at, quotable=flag) for at, flag in flags]
        return thread_of(folded(events)).comments[0].quotable

    assert not quotable((1, False), (2, None))
    assert quotable((2, True), (1, False))
    assert not quotable((1, False), (1, True))


def test_a_delete_is_final():
    assert comments(Delete("t", "c", at=1), Comment("t", "c", "Back again", at=9)) == []
    thread = thread_of(folded([Delete("t", at=1), Article("t", "A", at=9), Comment("t", "c", "x")]))
    assert (thread.deleted, thread.title, thread.comments) == (True, None, [])


def test_untimed_events_rank_in_line_order_and_below_timed_ones():
    lines = [
        Comment("t", "c", "Old", likes=9),
        Comment("t", "c", "New", likes=3),
        Like("t", "c", "e"),
    ]
    assert comments(*lines) == [("c", "New", 4)]
    assert comments(Comment("t", "c", "Timed", likes=1, at=0), *lines) == [("c", "Timed", 1)]


def test_reading_untimed_events_again_changes_nothing():
    lines = [Comment("t", "c", "Hi", likes=3), Like("t", "c", "e")]
    assert thread_of(merge([folded(lines), folded(lines, run=2)])) == thread_of(folded(lines))


t, ids, times = st.just("t"), st.sampled_from("abc"), st.integers(0, 4)
counts, texts = st.integers(-3, 9), st.sampled_from(["x", "y", "z"])
EVENTS = st.lists(
    st.builds(Article, t, texts, at=times)
    | st.builds(Comment, t, ids, texts, st.none() | ids, st.none() | counts, times)
    | st.builds(Likes, t, ids, counts, times)
    | st.builds(Like, t, ids, ids, counts, times)
    | st.builds(Delete, t, st.sampled_from(["a", "a", "a", None]), times),
    max_size=20,
)


@given(EVENTS, st.data())
def test_any_order_repetition_or_split_of_timed_events_gives_the_same_thread(events, data):
    shuffled = data.draw(st.permutations(events + events[::2]))
    cut = data.draw(st.integers(0, len(shuffled)))
    in_parts = merge([folded(shuffled[:cut]), folded(shuffled[cut:])])
    assert thread_of(in_parts) == thread_of(folded(events))
