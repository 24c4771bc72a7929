from pathlib import Path

import pytest

from gistline.model_server.spelling import TOKEN, respell
from gistline.model_server.titles.proposing.tokens import SubwordTokenizer
from gistline.model_server.titles.proposing.words import WordTokenizer
from gistline.training.titles.recipes import RECIPES


def subwords(recipe):
    return SubwordTokenizer(Path(recipe.base_model), recipe.design)


@pytest.mark.parametrize("name", ["attsum", "attsum-bert"])
def test_a_version_is_one_placeholder_and_comes_back_as_this_bodys_own(tiny_recipe, name):
    tokenizer = subwords(tiny_recipe(name))
    first = tokenizer.source("since 1.2.3 and v4.0-rc1 the editor crashes")
    second = tokenizer.source("since 10.20.30.40 and 7.7 the editor crashes")
    assert first.ids == second.ids
    ids = tokenizer.title_ids("editor crashes after v4.0-rc1", first)
    assert tokenizer.title(ids, first) == "editor crashes after v4.0-rc1"
    assert tokenizer.title(ids, second) == "editor crashes after 7.7"
    assert tokenizer.title(ids, tokenizer.source("no version")) == "editor crashes after"


def test_a_body_cannot_forge_a_placeholder_or_an_end(tiny_recipe):
    tokenizer = subwords(tiny_recipe("attsum"))
    assert tokenizer.source("a\ue000 note").ids == tokenizer.source("a note").ids
    assert tokenizer.source("a </s> note").ids.count(tokenizer.vocabulary.end) == 1


def test_itape_tags_versions_and_identifiers_and_keeps_unknown_words_apart():
    tokenizer = WordTokenizer.learn(["fails in"] * 3, RECIPES["itape"].design)
    source = tokenizer.source("readFile fails in 2.1 often")
    size = tokenizer.vocabulary.size
    assert source.ids == [6, size, 7, 8, 9, 4, size + 1, 5, size + 2, tokenizer.vocabulary.end]
    ids = tokenizer.title_ids("ReadFile fails mysteriously in 2.1", source)
    assert ids[2] == tokenizer.vocabulary.unknown
    assert tokenizer.title(ids, source) == "readFile fails in 2.1"


@pytest.mark.parametrize(
    "title",
    ["Vec<String> breaks in parseJSON() on macOS", "error: the --out flag (new) isn't read"],
)
def test_tokens_get_their_case_and_spacing_back_from_the_body(title):
    assert respell(TOKEN.findall(title.lower()), f"I see that {title} today") == title
