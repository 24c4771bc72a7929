"""What must hold for every network, whatever its weights."""

import math
from pathlib import Path

import pytest
import torch

from gistline.model_server.design import Search
from gistline.model_server.networks.assembly import assemble
from gistline.model_server.networks.int8 import quantize_decoding
from gistline.model_server.networks.output import CopyHead
from gistline.model_server.networks.parts import Decoded, Memory
from gistline.model_server.networks.search import beam_search
from gistline.model_server.vocabulary import Vocabulary
from tests.tiny import NETWORKS

END = 2
SOURCES = [[0, 11, 12, 11, 13, 14, 15, 16, END], [0, 17, END], [0, 18, 19, 12, END]]


def network_of(recipe):
    pretrained = recipe.design.architecture.decoder == "pretrained"
    vocabulary = Vocabulary(
        40, padding=1, unknown=3, prefix=(END, 0) if pretrained else (0,), end=END
    )
    torch.manual_seed(0)
    base = Path(recipe.base_model) if recipe.base_model else None
    return assemble(recipe.design.architecture, base, vocabulary).eval()


@pytest.fixture(params=NETWORKS)
def network(request, tiny_recipe):
    network = network_of(tiny_recipe(request.param))
    with torch.no_grad():
        for weight in network.parameters():  # Weights that start at zero would hide a mistake.
            weight.add_(0.1 * torch.randn_like(weight))
    return network


@torch.no_grad()
def log_probs(network, sources, written):
    """After each token of the prefix and `written`, from one pass that remembers nothing."""
    tokens = torch.tensor([[*network.vocabulary.prefix, *written]] * len(sources))
    found, _ = network.advance(network.start(sources), tokens, torch.ones_like(tokens).bool())
    return found.view(*tokens.shape, -1)


def test_the_distribution_sums_to_one(network):
    totals = log_probs(network, SOURCES, [11, 20, 12]).exp().sum(-1)
    torch.testing.assert_close(totals, torch.ones_like(totals))


def test_padding_changes_nothing(network):
    together = log_probs(network, SOURCES, [11, 20])
    for source, found in zip(SOURCES, together, strict=True):
        torch.testing.assert_close(
            found, log_probs(network, [source], [11, 20])[0], atol=1e-3, rtol=0
        )

    targets = [[*network.vocabulary.prefix, *title, END] for title in ([11], [17, 20, 21, 22], [])]
    counts = [len(target) - 1 for target in targets]
    alone = [network.loss([s], [t], 0.1).item() for s, t in zip(SOURCES, targets, strict=True)]
    mean = sum(loss * count for loss, count in zip(alone, counts, strict=True)) / sum(counts)
    assert network.loss(SOURCES, targets, 0.1).item() == pytest.approx(mean, rel=1e-4)


@pytest.mark.parametrize("name", ["bart-social", "thesis-7"])
def test_int8_decoding_stays_close_to_float(tiny_recipe, name):
    network = network_of(tiny_recipe(name))
    if network.adapted:
        network.adapted.merge_and_unload()
    exact = log_probs(network, SOURCES, [11, 20])
    quantize_decoding(network)
    assert 0 < (log_probs(network, SOURCES, [11, 20]) - exact).abs().mean() < 0.05


def plain_beam_search(network, source, search, max_tokens):
    """One body, one beam at a time, and no cache."""
    live, ended = [(0.0, [])], []
    for length in range(max_tokens + 1):
        options = []
        for total, written in live:
            seen = {tuple(written[n : n + 2]) for n in range(length - 1)}
            for token, value in enumerate(log_probs(network, [source], written)[0, -1].tolist()):
                too_soon = token == END and length < search.min_tokens
                if not (token in (0, 1, 3) or too_soon or (*written[-1:], token) in seen):
                    options.append((total + value, [*written, token]))
        options.sort(reverse=True)
        ended += [(t / len(w), w[:-1]) for t, w in options[: search.beams] if w[-1] == END]
        live = [option for option in options if option[1][-1] != END][: search.beams]
        if len(ended) >= search.beams:
            break
    return sorted(ended, reverse=True)[: search.beams]


def test_cached_batched_beam_search_equals_an_uncached_one(network):
    class EverLikelierToEnd(torch.nn.Module):
        """Random weights seldom end a text. This gives the end a chance that varies by text."""

        def __init__(self, head):
            super().__init__()
            self.head, self.embedding, self.keys = head, head.embedding, head.keys

        def forward(self, *arguments):
            found = self.head(*arguments)
            found[:, END] = found.topk(2).values[:, 1] + 0.01
            return found

    network.head = EverLikelierToEnd(network.head)
    search = Search(beams=4, min_tokens=3, no_repeat=2)
    for source, found in zip(SOURCES, beam_search(network, SOURCES, search, 7), strict=True):
        expected = plain_beam_search(network, source, search, 7)
        assert expected
        assert [h.tokens for h in found] == [tokens for _, tokens in expected]
        assert [h.score for h in found] == pytest.approx([s for s, _ in expected], abs=1e-3)


def test_the_copy_head_matches_an_example_worked_out_on_paper():
    # With every weight zero, each of the 4 words has 1/4 (7) and each of the 3 real source tokens
    # has attention 1/3 (5). A gate bias of log 3 copies with probability 3/4 (8). By (9), word 1,
    # twice in the source, has 3/4 * 2/3 + 1/4 * 1/4 = 9/16, and the unknown word 4 has 3/4 * 1/3.
    head = CopyHead(torch.nn.Embedding(4, 2), 2, pretrained=False, own_attention=True)
    for weight in head.parameters():
        torch.nn.init.zeros_(weight)
    torch.nn.init.constant_(head.gate.bias, math.log(3))
    tokens, real = torch.tensor([[1, 4, 1, 0]]), torch.tensor([[True, True, True, False]])
    memory = Memory(torch.ones(1, 4, 2), torch.ones(1, 2), tokens, real)
    step = Decoded(torch.ones(1, 1, 2)), torch.tensor([[2]]), torch.tensor([[True]])
    mixed = head(*step, memory, head.keys(memory)).exp()[0]
    assert mixed.tolist() == pytest.approx([1 / 16, 9 / 16, 1 / 16, 1 / 16, 4 / 16])


def test_coverage_charges_for_attending_to_the_same_tokens_again(tiny_recipe):
    network = network_of(tiny_recipe("nats"))
    torch.nn.init.zeros_(network.decoder.attention.score.weight)  # Every step attends evenly.
    tokens = torch.tensor([[0, 11, 12]])
    _, penalties = network.advance(network.start(SOURCES[:1]), tokens, tokens >= 0)
    assert penalties.tolist() == pytest.approx([0, 1, 1])


def test_a_new_copy_head_barely_changes_what_a_pretrained_model_says(tiny_recipe):
    plain, copying = (
        log_probs(network_of(tiny_recipe(name)), SOURCES, [11]).exp()
        for name in ("bart-lora", "bart-copy")
    )
    assert 0 < (plain - copying).abs().max() < 0.05


def test_the_encoder_the_decoder_and_the_output_share_one_embedding(tiny_recipe):
    network = network_of(tiny_recipe("attsum"))
    embedding = network.encoder.transformer.get_input_embeddings()
    assert network.decoder.embedding is network.head.embedding is embedding
