import pytest

from gistline.model_server.engines import shipped_model
from gistline.model_server.judge.network import judge_for
from gistline.model_server.points.brief import Brief
from gistline.model_server.points.checks import as_clause, is_well_formed

BRIEF = Brief.of(
    "Dunmere council plans a bus lane",
    "My neighbour keeps parking across the school gate every morning.",
    "They will close 40 spaces, and the New Market traders warned Ms Okafor that trade will fall.",
)


@pytest.fixture(scope="module")
def tokenizer():
    return judge_for(shipped_model("threads"), "en").tokenizer


@pytest.mark.parametrize(
    "point",
    [
        "Closing 40 spaces in Dunmere will make trade fall.",
        "Traders warned Okafor that the bus lane will hurt trade.",
        "Shopkeepers expect trade to fall when the spaces close.",
    ],
)
def test_a_plain_sentence_from_the_comment_and_the_headline_passes(point, tokenizer):
    assert is_well_formed(point, BRIEF, "en", tokenizer)


@pytest.mark.parametrize(
    "point",
    [
        "Closing 400 spaces will make trade fall.",
        "Closing forty or fifty spaces will make trade fall.",
        "Two traders warned that trade will fall.",
        "Traders warned Smith that trade will fall.",
        "Germany will close spaces, and trade will fall.",
        "Trade will fall when the spaces",
        "Will trade fall when the spaces close?",
        "Trade will fall. The spaces will close.",
        "Trade will fall, see https://example.com for more.",
        "Trade will <b>fall</b> when the spaces close.",
        "Trade will fall\nwhen the spaces close.",
        "Trade will fall with this shitty lane.",
        "El comercio caerá cuando se cierren todas las plazas.",
        "Trade will fall if a neighbour keeps parking across the gate.",
        "Dunmere council plans a bus lane.",
        "Trade falls.",
        "",
    ],
)
def test_anything_else_is_refused(point, tokenizer):
    assert not is_well_formed(point, BRIEF, "en", tokenizer)


@pytest.mark.parametrize(
    ("opening", "inside"),
    [
        ("The lane", "the lane"),
        ("Closing spaces", "closing spaces"),
        ("Police officers", "police officers"),
        ("A lane", "a lane"),
        ("Dunmere council", "Dunmere council"),
        ("China and India", "China and India"),
        ("New Market traders", "New Market traders"),
        ("NATO members", "NATO members"),
    ],
)
def test_only_a_name_keeps_its_capital_inside_a_sentence(opening, inside, tokenizer):
    assert as_clause(f"{opening} matter.", BRIEF, tokenizer) == f"{inside} matter."


@pytest.mark.parametrize(
    ("comment", "inside"),
    [("I doubt that Summit can build it.", "Summit"), ("Summit talks fail.", "summit")],
)
def test_a_common_word_is_a_name_if_the_comment_spells_it_as_one(comment, inside, tokenizer):
    brief = Brief.of("The Cost of a Bridge", None, comment)
    assert as_clause("Summit plans will fail.", brief, tokenizer) == f"{inside} plans will fail."
