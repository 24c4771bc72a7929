from collections import Counter
from dataclasses import replace

import pytest

from gistline.training.titles.issues import TitledIssue
from gistline.training.titles.itape_filter import passes_itape_filter
from gistline.training.titles.pairs import Pair, make_pair, split_pairs
from gistline.training.titles.recipes import RECIPES
from tests.support import BODY

RECIPE = replace(RECIPES["bart-lora"], max_pairs=90, validation_pairs=12)
LONG_BODY = f"{BODY} It has done so on each of my three laptops since the spring."


def test_a_title_loses_its_tags():
    issue = TitledIssue("1", BODY, "[Bug] export: PDF drops every `image` inside a table.")
    assert make_pair(issue, RECIPE) == Pair(BODY, "PDF drops every image inside a table", BODY)


@pytest.mark.parametrize(
    "title",
    ["PDF export", "Please look at this when convenient", "PDF export drops every image in 2.4"],
)
def test_a_title_that_the_body_does_not_support_teaches_nothing(title):
    assert make_pair(TitledIssue("1", BODY, title), RECIPE) is None


@pytest.mark.parametrize(
    ("title", "body", "passes"),
    [
        ("Table image missing from PDF export", LONG_BODY, True),
        ("Table image missing from PDF export", f"{LONG_BODY}\n```\n{'<x> ' * 400}\n```", True),
        ("Table image missing from PDF export", BODY, False),
        ("Table image missing from PDF export", f"{BODY}\n- [ ] {LONG_BODY}", False),
        ("Table image missing from PDF export", LONG_BODY * 10, False),
        ("Table image missing from PDF export", f"{LONG_BODY} <b>Help</b>", False),
        ("Table image missing again", LONG_BODY, False),
        ("Table image missing from PDF, http://a.example/b", LONG_BODY, False),
        ("PDF export table lacks pictures when printed by most readers", LONG_BODY, False),
        ("Export to PDF drops every image silently", LONG_BODY, False),
    ],
    ids=["good", "code", "short", "boxes", "long", "html", "terse", "url", "30%", "copied"],
)
def test_itapes_filter(title, body, passes):
    assert passes_itape_filter(title, body) is passes


def issues_of(project, count):
    return [
        TitledIssue(
            f"{project}{n}",
            f"{project} {n}: {BODY}",
            f"{project} {n} export drops an image",
            project,
        )
        for n in range(count)
    ]


def projects_in(pairs):
    return Counter(pair.title.split()[0] for pair in pairs)


def test_validation_takes_whole_projects_and_no_project_dominates_training():
    issues = issues_of("huge", 900) + issues_of("large", 225) + issues_of("small", 20)
    training, validation = split_pairs(issues, RECIPE, seed=0)
    assert projects_in(validation) == {"small": 12}
    assert projects_in(training) == {"huge": 60, "large": 30}


def test_a_repeated_issue_is_on_one_side_only():
    training, validation = split_pairs(issues_of("one", 20) * 2, RECIPE, seed=0)
    assert len(set(training + validation)) == len(training + validation) == 20
    assert validation
