import pytest

from gistline.model_server.titles.checking.grounding import invented_facts, without_invented_facts
from gistline.model_server.titles.checking.problems import title_problems
from gistline.model_server.titles.preparing.preparation import prepare_body
from gistline.model_server.titles.proposing.candidates import Candidate, usable
from gistline.model_server.titles.proposing.extractive import (
    extract_title,
    ready_made_titles,
    shorten_to_title,
)
from gistline.model_server.titles.ranking.ordering import by_agreement, by_expected_overlap

BODY = "Since v1.25.0, parse_config raises a ValueError on line 42 of settings.py."


@pytest.mark.parametrize(
    ("title", "invented"),
    [
        ("ValueError in parse_config since 1.25.0", []),
        ("Crash in settings.py on line 42", []),
        ("TypeError in parse_config", ["TypeError"]),
        ("Crash in parse_conf since 1.2", ["parse_conf", "1.2"]),
        ("Crash on line 25", ["25"]),
        ("Crash since 1.25", ["1.25"]),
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


def test_the_candidate_with_the_likely_words_comes_first_and_says_what_to_expect():
    salience = {"crash": 3.0, "empty": 3.0, "settings": 3.0, "on": -1.0, "laptop": -6.0}
    titles = ["Crash on laptop", "Crash on my laptop", "Empty settings crash"]
    ranked = by_expected_overlap([Candidate(title, 0.5) for title in titles], salience)
    assert ranked[0].title == "Empty settings crash"
    assert 2 * 3 / (3 + 9) > ranked[0].confidence > ranked[1].confidence > 0


@pytest.mark.parametrize(
    ("text", "title"),
    [
        (
            "The door to the next stage never opens for the second player of a team that has "
            "found all three keys",
            "The door to the next stage never opens for the second player of a team",
        ),
        (
            "Sync stops halfway (on one phone, on one tablet, and on one of the two old PCs here)",
            "Sync stops halfway",
        ),
        ("The upload failed, the upload failed", "The upload failed"),
        ("保存" * 40, "保存" * 15 + "保"),
        ("x" * 500, "x" * 120),
    ],
    ids=["phrase", "brackets", "repeats", "no spaces", "one word"],
)
def test_a_long_sentence_is_cut_where_it_can_end(text, title):
    assert shorten_to_title(text) == title


def test_a_name_that_dropping_markup_made_up_is_left_out():
    assert (
        without_invented_facts("The myFile tab hangs", "The my<b>File</b> tab hangs")
        == "The tab hangs"
    )


def test_in_chinese_the_sentence_that_states_the_trouble_is_taken():
    body = prepare_body(
        "具体的示例代码如下所示。\n\n保存笔记以后标签无法显示。\n\n我每天都在使用这个软件。"
    )
    assert extract_title(body, "zh") == "保存笔记以后标签无法显示"


@pytest.mark.parametrize("number", ["1、", "（2）", "3.", "12/ "])
def test_a_quotation_loses_its_number_in_a_list(number):
    fault, version = "保存笔记以后标签无法显示", "3.2 版本保存笔记以后标签无法显示"
    assert extract_title(prepare_body(number + fault), "zh") == fault
    assert extract_title(prepare_body(version), "zh") == version


def test_no_space_is_left_between_a_lists_number_and_a_figure():
    body = prepare_body("(1) 3 rows vanish from the exported table.")
    assert ready_made_titles(body) == ["3 rows vanish from the exported table"]


def test_the_fallback_takes_the_sentence_that_the_model_was_after():
    body = prepare_body("I really enjoy this game. The door to the next stage never opens.")
    assert extract_title(body, "en") == "I really enjoy this game"
    assert extract_title(body, "en", "Door of stage 13") == "The door to the next stage never opens"


def test_the_fallback_passes_over_a_line_that_cannot_be_cut_cleanly():
    body = prepare_body('"Open the stage door and then.\n\nThe handle is stuck for good.')
    assert extract_title(body, "en", "Open the stage door") == "The handle is stuck for good"


def test_a_short_sentence_of_the_body_wins_if_it_has_the_salient_words():
    body = prepare_body("The door to the cellar never opens. Thanks for making this game.")
    salience = dict.fromkeys(["door", "cellar", "never", "opens"], 3.0)
    written = [Candidate("Problem with the game", 0.5)]
    ranked = by_expected_overlap(written, salience, ready_made_titles(body))
    assert ranked[0].title == "The door to the cellar never opens"


def test_a_sentence_that_narrates_or_points_elsewhere_is_no_ready_made_title():
    body = prepare_body("I use the cellar daily. The following code fails there.")
    assert ready_made_titles(body) == []


def test_a_dump_is_cut_before_its_bracket():
    assert shorten_to_title("Bad parent: ui.Pane[" + "x=1," * 40 + "]") == "Bad parent: ui.Pane"


def test_broken_invented_and_near_identical_candidates_are_passed_over():
    titles = [
        "KeyError in parse_config",
        "parse_config fails on line on line 42",
        "parse_config fails fails",
        "Error in settings during settings",
        "parse_config fails when",
        "parse_config fails (line 42",
        "Cannot read 'settings.py",
        "Parse_config raises a ValueError on line 42.",
        "parse_config raises ValueError on line 42",
        "Settings cannot be parsed",
    ]
    kept = list(usable([Candidate(title, 0.5) for title in titles], BODY))
    assert [candidate.title for candidate in kept] == [
        "parse_config raises a ValueError on line 42",
        "Settings cannot be parsed",
    ]


@pytest.mark.parametrize(
    ("title", "problems"),
    [
        ("parse_config raises ValueError", []),
        ("Upgrade settings to 2.8.1", []),
        (None, ["missing"]),
        ("Bug", ["too short", "vague"]),
        ("[Bug] [Urgent] Settings", ["too short"]),
        ("Problem with settings", ["too short"]),
        ("Please help, it is broken", ["vague", "pleads or greets"]),
        ("Hi, the settings cannot be parsed", ["pleads or greets"]),
        ("The settings fail " + "again and " * 8, ["too long"]),
        ("Settings fail at https://example.com", ["has a URL"]),
        ("Holiday photos from Lisbon", ["unrelated to the body"]),
    ],
)
def test_a_poor_title_is_told_why(title, problems):
    assert title_problems(title, BODY * 4) == problems
