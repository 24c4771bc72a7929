import pytest

from gistline.model_server.threads.writing.composition import worded
from gistline.schemas.inference import ThreadReply
from tests.support import viewpoint

LIKES = {"a": 50, "b": 10, "c": 20, "d": 12, "e": 8} | dict.fromkeys("fghij", 0)
CLAUSES = {"a": "buses will be quicker.", "c": "shops will close.", "d": "the air will clear."}


def summary(groups=("ab", "c", "d"), likes=LIKES, sides=(1, -1, 1), language="en", **options):
    clauses = options.get("clauses", CLAUSES)
    reply = ThreadReply(
        method="points",
        language=language,
        viewpoints=[
            viewpoint(f"Own words of {ids[0]}.", ids, point=CLAUSES[ids[0]].capitalize())
            for ids in groups
        ],
        restatements=clauses,
        sides=dict(zip("acd", sides, strict=True)),
    )
    return worded(reply, likes, options.get("max_words", 120)).summary


def test_the_leading_view_is_followed_by_its_allies_and_then_by_its_opponents():
    assert summary() == (
        "Two commenters, with 60% of the likes, argue that buses will be quicker. "
        "One commenter adds that the air will clear. Another counters that shops will close."
    )


def test_new_likes_turn_the_paragraph_round():
    assert summary(likes=LIKES | {"c": 320}) == (
        "One commenter, with 80% of the likes, says that shops will close. "
        "Two commenters counter that buses will be quicker. Another adds that the air will clear."
    )


def test_a_side_issue_neither_adds_nor_counters():
    text = summary(sides=(1, 0, 0))
    assert "counter" not in text
    assert "adds" not in text
    assert text.endswith("argues that shops will close. Another thinks that the air will clear.")


def test_no_sentence_opens_with_a_figure():
    likes = LIKES | dict.fromkeys("klmnopqrstuvwxyz", 0)
    assert summary(["abefghijklm"], likes).startswith("At least 11 commenters, with 68% of")


@pytest.mark.parametrize(
    ("group", "likes", "is_most"),
    [
        ("abfghi", LIKES, True),
        ("abfgh", LIKES, False),
        ("abfghi", LIKES | {"e": 40}, False),
        ("abf", {"a": 9, "b": 1, "f": 1, "c": 1}, False),
    ],
)
def test_most_takes_most_of_the_comments_and_of_the_likes(group, likes, is_most):
    assert summary([group, "c"], likes).startswith("Most commenters") == is_most


def test_a_few_comments_get_no_share():
    assert "%" not in summary(likes={key: LIKES[key] for key in "abcd"})
    assert summary(likes={"a": 1}) == "The only comment says that buses will be quicker."


def test_only_an_opposing_view_is_called_a_minority():
    likes = LIKES | {"c": 0}
    assert "A minority of four commenters counter" in summary(["ab", "cfgh"], likes)
    assert "minority" not in summary(["ab", "cfgh"], likes, sides=(1, 1, 1))


def test_a_readers_own_sentence_is_quoted():
    assert summary(["ab", "c"], language="es", clauses={}) == (
        "Dos lectores, con el 60% de los votos, comparten esta opinión: “Own words of a.” "
        "Un lector discrepa: “Own words of c.”"
    )


def test_points_stand_bare_in_another_language_or_a_short_summary():
    bare = "Buses will be quicker. The air will clear. Shops will close."
    assert summary(language="fr") == summary(max_words=12) == bare
