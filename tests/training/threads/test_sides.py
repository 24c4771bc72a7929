"""Each figure here was worked out on paper."""

from gistline.pipelines.core.fold import Thread
from gistline.schemas.inference import ThreadComment, ThreadReply
from gistline.training.threads.reading import Notes, StoredThread
from gistline.training.threads.sides import side_scores
from tests.support import viewpoint


def scores(sides, *groups):
    comments = [ThreadComment(id=key, text=key) for key in "abcdef"]
    notes = Notes(sides=dict(zip("abcdef", sides, strict=False)))
    stored = StoredThread("t", Thread(None, None, comments, False, None), notes)
    return side_scores([stored], [ThreadReply(viewpoints=[viewpoint("", ids) for ids in groups])])


def test_supporters_are_held_against_the_side_of_the_quoted_comment():
    assert scores("00011", "abdf", "e") == {
        "threads": 1,
        "supporters": 2,
        "on_side": 50,
        "by_chance": 50,
        "cited": 80,
        "contested": 1,
        "both_sides": 100,
    }


def test_both_sides_are_expected_only_where_the_smaller_has_a_fifth():
    assert scores("00001", "ab")["both_sides"] == 0
    assert scores("000001", "ab")["both_sides"] is None


def test_threads_without_sides_have_no_figures():
    assert scores("", "ab") is None
