from collections import Counter

import pytest

from schemas.events import Issue
from tests.support import BODY
from training.titles.pairs import Pair, make_pair, split_pairs


def test_a_title_loses_its_tags():
    issue = Issue("1", BODY, "[Bug] export: PDF drops every `image` inside a table.")
    assert make_pair(issue) == Pair(BODY, "PDF drops every image inside a table")


@pytest.mark.parametrize(
    "title",
    ["PDF export", "Please look at this when convenient", "PDF export drops every image in 2.4"],
)
def test_a_title_that_the_body_does_not_support_teaches_nothing(title):
    assert make_pair(Issue("1", BODY, title)) is None


def issues_of(project, count):
    return [
        Issue(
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
    training, validation = split_pairs(issues, max_pairs=90, validation_pairs=12, seed=0)
    assert projects_in(validation) == {"small": 12}
    assert projects_in(training) == {"huge": 60, "large": 30}


def test_a_repeated_issue_is_on_one_side_only():
    training, validation = split_pairs(issues_of("one", 20) * 2, 99, 12, seed=0)
    assert len(set(training + validation)) == len(training + validation) == 20
    assert validation
