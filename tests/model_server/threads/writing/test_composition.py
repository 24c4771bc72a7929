from gistline.model_server.threads.writing.composition import worded
from gistline.schemas.inference import ThreadReply
from tests.support import viewpoint

LIKES = {"a": 88, "b": 6, "c": 2, "d": 1, "e": 1, "f": -40, "g": 2, "h": 0}
VIEWS = [
    viewpoint("Few like this.", "cdef", opposed_ids=["a", "b"]),
    viewpoint("Most like this.", "ag"),
]


def reworded(likes=LIKES, language="en", max_words=120, **fields):
    fields = {"sides": {"a": 1, "c": -1}} | fields
    return worded(ThreadReply(viewpoints=VIEWS, language=language, **fields), likes, max_words)


def summary(*arguments, **options):
    return reworded(*arguments, **options).summary


def test_the_most_liked_view_comes_first_and_a_common_unliked_one_is_a_minority():
    assert summary() == (
        "Most readers back this view (90% of likes): “Most like this.” "
        "A minority view (4 comments): “Few like this.”"
    )


def test_without_likes_the_support_is_the_count_of_comments():
    assert summary(dict.fromkeys(LIKES, 0), "es") == (
        "La opinión más repetida (4 comentarios): “Few like this.” "
        "Algunos lectores sostienen (2 comentarios): “Most like this.”"
    )


def test_topics_take_the_words_that_are_left():
    topics = ["fares", "the mayor", "parking"]
    assert summary(topics=topics).endswith("Commenters also discuss fares, the mayor and parking.")
    assert summary(topics=topics, max_words=26).endswith("also discuss fares and the mayor.")
    assert summary(topics=topics, max_words=25) == summary()


def test_a_restatement_is_not_set_in_quotation_marks():
    assert "likes): Most love this. A minority" in summary(restatements={"a": "Most love this."})


def test_quotations_stand_bare_in_another_language_or_a_short_summary():
    assert summary(language="fr") == summary(max_words=10) == "“Most like this.” “Few like this.”"


def test_comments_that_are_gone_are_neither_quoted_nor_cited():
    (view,) = reworded({"b": 6, "c": 2}).viewpoints
    assert (view.comment_ids, view.like_share) == (["c"], 0.25)
    assert (view.opposed_ids, view.opposed_share) == (["b"], 0.75)


def test_a_view_that_does_not_oppose_the_leading_one_is_no_minority():
    for sides in ({}, {"a": 1, "c": 1}, {"a": 1, "c": 0}):
        assert not any(view.minority for view in reworded(sides=sides).viewpoints)


def test_a_few_comments_get_no_share_and_no_majority():
    assert (
        summary({"a": 90, "g": 5, "b": 1})
        == "The most popular view (2 comments): “Most like this.”"
    )
    assert summary({"a": 90}) == "The only comment: “Most like this.”"


def test_support_that_no_matcher_has_checked_is_never_called_most():
    assert summary(sides={}).startswith("The most popular view (90% of likes)")
