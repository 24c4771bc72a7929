import pytest

from model_server.titles.candidates import Candidate, by_agreement, usable
from model_server.titles.extractive import extract_title
from model_server.titles.grounding import invented_facts
from model_server.titles.preparation import prepare_body
from model_server.titles.problems import title_problems

BODY = "Since v1.25.0, parse_config raises a ValueError on line 42 of settings.py."


@pytest.mark.parametrize(
    ("title", "invented"),
    [
        ("ValueError in parse_config since 1.25.0", []),
        ("Crash in settings.py on line 42", []),
        ("TypeError in parse_config", ["TypeError"]),
        ("Crash in parse_conf since 1.2", ["parse_conf", "1.2"]),
        ("Crash on line 25", ["25"]),
    ],
)
def test_a_fact_must_stand_whole_in_the_body(title, invented):
    assert invented_facts(title, BODY) == invented


def test_the_candidate_that_agrees_most_with_the_others_comes_first():
    titles = ["Settings error", "Crash on start", "Crash on start with empty settings"]
    assert by_agreement([Candidate(title, 0.5) for title in titles])[0].title == titles[2]


def test_a_candidate_that_runs_two_words_of_a_likelier_one_together_is_dropped():
    whole = Candidate("Sync fails with status 401", 0.6)
    assert by_agreement([Candidate("Sync fails withstatus 401", 0.5), whole]) == [whole]


def test_the_fallback_takes_the_sentence_that_the_model_was_after():
    body = prepare_body("I really enjoy this game. The door to the next stage never opens.")
    assert extract_title(body, "en") == "I really enjoy this game"
    assert extract_title(body, "en", "Door of stage 13") == "The door to the next stage never opens"


def test_broken_invented_and_near_identical_candidates_are_passed_over():
    titles = [
        "KeyError in parse_config",
        "parse_config fails on line on line 42",
        "parse_config fails fails",
        "Error in settings during settings",
        "parse_config fails when",
        "parse_config fails (line 42",
        "parse_config raises a ValueError on line 42.",
        "parse_config raises ValueError on line 42",
        "Settings cannot be parsed",
    ]
    kept = usable([Candidate(title, 0.5) for title in titles], BODY)
    assert [candidate.title for candidate in kept] == [
        "parse_config raises a ValueError on line 42",
        "Settings cannot be parsed",
    ]


@pytest.mark.parametrize(
    ("title", "problems"),
    [
        ("parse_config raises ValueError", []),
        (None, ["missing"]),
        ("Bug", ["too short", "vague"]),
        ("Please help, it is broken", ["vague"]),
        ("Settings fail at https://example.com", ["has a URL"]),
        ("Holiday photos from Lisbon", ["unrelated to the body"]),
    ],
)
def test_a_poor_title_is_told_why(title, problems):
    assert title_problems(title, BODY * 4) == problems
