from model_server.threads.composition import compose, weigh

LIKES = {"a": 90, "b": 6, "c": 2, "d": 1, "e": 1, "f": -40}
QUOTES = [("Few like this.", ["c", "d", "e", "f"]), ("Most like this.", ["a"])]


def test_the_most_liked_view_comes_first_and_a_common_unliked_one_is_a_minority():
    assert compose(weigh(QUOTES, LIKES), "en", 120) == (
        "Leading view (90% of likes): “Most like this.” "
        "Minority view (4 comments): “Few like this.”"
    )


def test_without_likes_the_support_is_the_count_of_comments():
    assert compose(weigh(QUOTES, dict.fromkeys(LIKES, 0)), "es", 120) == (
        "Una opinión (4 comentarios): “Few like this.” "
        "Otra opinión (1 comentario): “Most like this.”"
    )


def test_quotations_stand_bare_in_another_language_or_a_short_summary():
    viewpoints = weigh(QUOTES, LIKES)
    bare = "“Most like this.” “Few like this.”"
    assert compose(viewpoints, "fr", 120) == compose(viewpoints, "en", 10) == bare


def test_comments_that_are_gone_are_neither_quoted_nor_cited():
    (viewpoint,) = weigh(QUOTES, {"b": 6, "c": 2})
    assert (viewpoint.comment_ids, viewpoint.like_share) == (["c"], 0.25)
