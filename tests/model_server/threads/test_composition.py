from model_server.threads.composition import worded
from model_server.threads.support import weigh
from schemas.inference import ThreadReply

LIKES = {"a": 90, "b": 6, "c": 2, "d": 1, "e": 1, "f": -40}
QUOTES = [("Few like this.", ["c", "d", "e", "f"]), ("Most like this.", ["a"])]


def summary(likes=LIKES, language="en", max_words=120, **fields):
    reply = ThreadReply(viewpoints=weigh(QUOTES, LIKES, None), language=language, **fields)
    return worded(reply, likes, max_words).summary


def test_the_most_liked_view_comes_first_and_a_common_unliked_one_is_a_minority():
    assert summary() == (
        "Most readers back this view (90% of likes): “Most like this.” "
        "A minority view (4 comments): “Few like this.”"
    )


def test_without_likes_the_support_is_the_count_of_comments():
    assert summary(dict.fromkeys(LIKES, 0), "es") == (
        "La opinión más repetida (4 comentarios): “Few like this.” "
        "Un lector dice: “Most like this.”"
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
    (viewpoint,) = weigh(QUOTES, {"b": 6, "c": 2}, None)
    assert (viewpoint.comment_ids, viewpoint.like_share) == (["c"], 0.25)
