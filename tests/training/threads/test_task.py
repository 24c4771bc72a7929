"""The thesis's cleaning, weights, targets and search."""

import random
from collections import Counter
from pathlib import Path

import pytest
import torch

from gistline.model_server.design import Search
from gistline.model_server.networks.assembly import assemble
from gistline.model_server.networks.search import beam_search
from gistline.model_server.threads.reading.plain_text import plain_comment
from gistline.model_server.threads.writing.tokens import Encoded, ThreadTokenizer, social_attention
from gistline.pipelines.core.fold import Thread
from gistline.schemas.inference import ThreadComment
from gistline.training.threads.examples import discussions_of, draw_by_likes, draw_example
from gistline.training.threads.recipes import RECIPES
from tests.tiny import HEADLINE, VIEWS


@pytest.fixture
def parts(tiny_recipe):
    def parts(name):
        recipe = tiny_recipe(name)
        base, design = Path(recipe.base_model), recipe.design
        tokenizer = ThreadTokenizer(base, design)
        torch.manual_seed(0)
        return design, tokenizer, assemble(design.architecture, base, tokenizer.vocabulary).eval()

    return parts


def test_cleaning_leaves_the_words():
    text = "@ana <b>Jajaja</b> no way!!! See https://example.com 😂 it is... the best, lol"
    assert plain_comment(text) == "no way! See it is. the best,"
    assert plain_comment("hahaha that is so true") == ""


def test_the_eight_variants_are_those_of_table_3_1():
    designs = [RECIPES[f"thesis-{number}"].design for number in range(1, 9)]
    assert [d.architecture.social_attention for d in designs] == [False, False, True, True] * 2
    assert [d.discussion.title_in_target for d in designs] == [True, False] * 4
    assert [d.discussion.comments_in_target for d in designs] == [1] * 4 + [3] * 4


def test_attention_is_the_root_of_the_likes_against_the_most():
    assert social_attention([99, 24, 0, -7]) == pytest.approx([1, 0.5, 0.1, 0.1])
    assert social_attention([0, 0]) == [1, 1]


@pytest.mark.parametrize("name", ["thesis-7", "bart-social"])
def test_each_encoded_token_is_scaled_by_its_comments_attention(parts, name):
    _, tokenizer, network = parts(name)
    source = tokenizer.source([10, 11], [Encoded([12], 3), Encoded([13, 14, 15], 15)])
    expected = [1, 1, 1, 0.5, 0.5, 1, 1, 1, 1, 1]
    assert source.weights == expected
    short = tokenizer.source([], [Encoded([12], 0)])
    sources = [source.ids, short.ids]
    plain = network.start(sources).memory.states_BSD[0]
    scaled = network.start(sources, weights=[source.weights, short.weights]).memory.states_BSD[0]
    torch.testing.assert_close(scaled, torch.tensor(expected)[:, None] * plain)


def test_comments_are_drawn_in_proportion_to_their_likes_plus_one_and_never_twice():
    comments = [Encoded([n], likes) for n, likes in enumerate([5, 1, 0, -4])]
    rng = random.Random(0)
    draws = [[c.ids[0] for c in draw_by_likes(comments, 3, rng)] for _ in range(20_000)]
    firsts = Counter(draw[0] for draw in draws)
    assert [firsts[n] / 20_000 for n in range(4)] == pytest.approx([0.6, 0.2, 0.1, 0.1], abs=0.01)
    seconds = Counter(draw[1] for draw in draws if draw[0] == 0)
    assert seconds[1] / seconds.total() == pytest.approx(0.5, abs=0.02)
    assert {len(set(draw)) for draw in draws} == {3}


@pytest.mark.parametrize(
    ("name", "title", "comments"),
    [
        ("thesis-1", True, 1),
        ("thesis-4", False, 1),
        ("thesis-7", True, 3),
        ("bart-social", True, 3),
    ],
)
def test_a_target_is_the_title_and_the_drawn_comments(parts, name, title, comments):
    design, tokenizer, _ = parts(name)
    listed = [ThreadComment(id=str(n), text=text) for n, text in enumerate([*VIEWS, "Too short."])]
    (discussion,) = discussions_of(Thread(HEADLINE, None, listed, False, None), tokenizer, design)
    example = draw_example(discussion, tokenizer, design, random.Random(0))
    texts = [text.lower() for text in tokenizer.texts(example.target, "")]
    assert texts[:-comments] == [HEADLINE.lower()] * title
    assert set(texts[-comments:]) < {view.lower() for view in VIEWS}
    assert (example.attention is not None) == design.architecture.social_attention


def test_no_trigram_of_words_repeats(parts):
    _, tokenizer, network = parts("thesis-7")
    with torch.no_grad():
        network.head.bias_V[20:24] = 30  # It now says little but these, and 23 continues a word.
    starts = set(range(tokenizer.vocabulary.size)) - {23}

    def repeats(no_repeat):
        search = Search(beams=5, min_tokens=60, no_repeat=no_repeat, until_best_ends=True)
        (found,) = beam_search(network, [[2, 20, 3]], search, 60, word_starts=starts)
        assert [len(tokens) for tokens, _ in found] == [60] * 5
        texts = ["".join(" " * (t in starts) + f"{t}," for t in tokens) for tokens, _ in found]
        runs = [list(zip(w, w[1:], w[2:], strict=False)) for w in map(str.split, texts)]
        return [len(each) - len(set(each)) for each in runs]

    network.head.bias_V.data[23] = 29
    assert min(repeats(0)) > 0
    assert repeats(3) == [0] * 5
