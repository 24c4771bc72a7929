"""The shipped checker: what is true, how far a title is trusted, and what is advised."""

import re

import pytest

from gistline import suggest_titles
from gistline.model_server.engines import shipped_model
from gistline.model_server.titles.checking.advice import advice, problems_of
from gistline.model_server.titles.checking.checker import checker_for
from gistline.model_server.titles.checking.grades import GRADES, Grade
from gistline.schemas.errors import GistlineError
from tests.support import BODY

ROWS = "When a filter is set, the CSV export skips some rows. Without a filter all rows are there."
TRUE = "CSV export skips rows when a filter is set"
NEGATION = re.compile(r"\b(?:not|no|never|stop|prevent|disable|remove|skip)\b|n't", re.I)


def grade(**chances):
    return Grade(*(chances.get(name, 0.0) for name in GRADES))


def grades(body, *titles):
    return checker_for(shipped_model("titles")).grades(body, titles)


@pytest.mark.parametrize(
    ("title", "fault"),
    [
        ("CSV export does not skip rows when a filter is set", "false"),
        ("CSV export skips rows without a filter", "false"),
        ("CSV export skips rows when", "garbled"),
        ("Export problem", "vague"),
    ],
)
def test_the_checker_names_each_kind_of_fault(title, fault):
    true, faulty = grades(ROWS, TRUE, title)
    assert true.sound > 0.8 > 0.5 > faulty.sound
    assert getattr(faulty, fault) == max(faulty)


def test_a_grade_does_not_depend_on_later_titles_however_many():
    first, *others = grades(ROWS * 20, TRUE, *["Export " * 99] * 12)
    assert first == pytest.approx(grades(ROWS * 20, TRUE)[0], abs=0.01)
    assert len(others) == 12


@pytest.mark.parametrize(
    "body",
    [
        "I would prefer that the gallery did not upload my photos over mobile data.",
        "The uninstaller must under no circumstances delete the saved games.",
        "The cache is meant to expire old entries after an hour. It doesn't.",
        "Please do not play a sound when a message arrives in a muted channel.",
    ],
)
def test_no_title_or_alternative_loses_a_negation(body):
    (reply,) = suggest_titles([body])
    assert all(NEGATION.search(title) for title in (reply["title"], *reply["alternatives"]))


def test_the_advice_follows_the_original_and_the_title_does_not():
    originals = [None, "Help needed", "Strange thing happening for some time now", TRUE + " on it"]
    replies = suggest_titles([ROWS] * 4, originals=originals)
    assert [reply["advice"] for reply in replies] == ["replace", "replace", "replace", "keep"]
    assert [bool(reply["title_problems"]) for reply in replies] == [True, True, True, False]
    assert len({reply["title"] for reply in replies}) == 1
    assert replies[0]["trust"] > 0.8


def test_a_title_that_the_checker_cannot_read_has_no_trust_and_is_never_advised():
    (reply,) = suggest_titles(["La aplicación se cierra al guardar una nota. Pasa cada día."])
    assert (reply["trust"], reply["advice"]) == (None, "review")


def test_each_body_needs_an_original():
    with pytest.raises(GistlineError, match="2 bodies, but 1 originals"):
        suggest_titles([BODY, ROWS], originals=["Help"])


@pytest.mark.parametrize(
    ("original", "offered", "expected"),
    [
        (grade(vague=1), grade(good=1), "replace"),
        (grade(vague=1), grade(good=0.7, false=0.3), "review"),
        (grade(vague=1), grade(vague=1), "review"),
        (grade(vague=1), None, "review"),
        (grade(fair=1), grade(good=1), "review"),
        (grade(unsupported=1), grade(good=1), "keep"),
        (grade(good=1), None, "keep"),
    ],
)
def test_only_a_safe_title_replaces_only_a_poor_one(original, offered, expected):
    assert advice(problems_of(TRUE, ROWS, original), original, offered) == expected


def test_the_checker_overrules_the_rules_on_wording_only():
    assert problems_of("Export bug", ROWS, None) == ["too short"]
    assert problems_of("Export bug", ROWS, grade(good=1)) == []
    assert problems_of(f"{TRUE}, please help", ROWS, grade(good=1)) == ["pleads or greets"]
