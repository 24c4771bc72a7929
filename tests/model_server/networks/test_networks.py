"""What must hold for every network, whatever its weights."""

import math
from pathlib import Path

import pytest
import torch

from gistline.model_server.design import Architecture, Search
from gistline.model_server.networks import seq2seq
from gistline.model_server.networks.assembly import assemble
from gistline.model_server.networks.attention import QuotingAttention
from gistline.model_server.networks.int8 import quantize_decoding
from gistline.model_server.networks.output import CopyHead
from gistline.model_server.networks.parts import Decoded, Memory
from gistline.model_server.networks.search import beam_search
from gistline.model_server.titles.proposing.tokens import SubwordTokenizer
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
    network = assemble(recipe.design.architecture, base, vocabulary).eval()
    if network.head.generated_W is not None:
        network.head.generated_W[4:] = torch.arange(39, 19, -1)  # None of the sources' tokens.
    return network


@pytest.fixture(
    params=[*NETWORKS, "attsum-small", "attsum-no-copy-small", "nats-small", "thesis-7-small"]
)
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
    decoding = network.start(sources)
    found, _ = network.advance(decoding, tokens, torch.ones_like(tokens).bool())
    by_token = torch.full((len(found), len(decoding.columns.by_token_V)), math.log(1e-30))
    by_token[:, decoding.columns.tokens_C] = found
    return by_token.view(*tokens.shape, -1)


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
            self.generated_W = head.generated_W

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
    head = CopyHead(torch.nn.Embedding(4, 2), 2, Architecture(decoder="transformer"))
    for weight in head.parameters():
        torch.nn.init.zeros_(weight)
    torch.nn.init.constant_(head.gate.bias, math.log(3))
    tokens, real = torch.tensor([[1, 4, 1, 0]]), torch.tensor([[True, True, True, False]])
    memory = Memory(torch.ones(1, 4, 2), torch.ones(1, 2), tokens, tokens, real)
    step = Decoded(torch.ones(1, 1, 2)), torch.tensor([[2]]), torch.tensor([[True]])
    mixed = head(*step, memory, head.keys(memory)).exp()[0]
    assert mixed.tolist() == pytest.approx([1 / 16, 9 / 16, 1 / 16, 1 / 16, 4 / 16])


def test_a_token_outside_a_short_vocabulary_and_its_own_source_is_learned_as_unknown(tiny_recipe):
    network = network_of(tiny_recipe("attsum-small"))

    def loss(token):
        return network.loss(SOURCES[:2], [[0, token, END], [0, END]], 0.0).item()

    first = log_probs(network, SOURCES[:1], [])[0, 0]
    assert first[17] < -60 < first[11]  # 17 is in the other source alone.
    assert loss(17) < 10
    assert loss(10) < 10


def test_the_quoting_pointer_prefers_the_place_after_the_longest_match():
    attention = QuotingAttention(2)
    torch.nn.init.zeros_(attention.key.weight)
    torch.nn.init.constant_(attention.bonus_K, math.log(2))
    tokens = torch.tensor([[5, 7, 8, 6, 7, 9]])
    memory = Memory(torch.ones(1, 6, 2), torch.ones(1, 2), tokens, tokens, tokens > 0)
    found = attention(torch.ones(1, 1, 2), attention.keys(memory), memory, torch.tensor([[6, 7]]))
    assert (10 * found.weights_RTS[0, 0]).tolist() == pytest.approx([1, 1, 2, 1, 1, 4])


def test_a_short_vocabulary_needs_a_copy_head():
    with pytest.raises(ValueError, match="needs a copy head"):
        Architecture(decoder="transformer", short_vocabulary=100)


@pytest.mark.parametrize("name", ["attsum-small", "attsum-lstm-small", "nats-small"])
def test_bf16_on_a_cpu_is_for_training_alone_and_stays_close(tiny_recipe, monkeypatch, name):
    network = network_of(tiny_recipe(name))
    targets = [[0, 11, 20, END]] * len(SOURCES)
    exact = network.loss(SOURCES, targets).item()
    monkeypatch.setattr(seq2seq, "_cpu_has_bf16", lambda: True)
    assert network.loss(SOURCES, targets).item() == exact
    assert 0 < abs(network.train().loss(SOURCES, targets).item() - exact) < 0.05


@pytest.mark.parametrize("name", ["bart-lora", "bart-copy"])
def test_an_adapter_over_bf16_gets_the_gradient_that_it_gets_in_float(
    tiny_recipe, monkeypatch, name
):
    def gradient(has_bf16):
        monkeypatch.setattr(seq2seq, "_cpu_has_bf16", lambda: has_bf16)
        network = network_of(tiny_recipe(name))
        assert network.halve_frozen_layers() == has_bf16
        network.loss(SOURCES, [[END, 0, 11, 20, 12, END]] * len(SOURCES)).backward()
        trained = [weight for weight in network.parameters() if weight.requires_grad]
        assert {weight.dtype for weight in trained} == {torch.float32}
        return torch.cat([weight.grad.flatten() for weight in trained])

    exact, halved = gradient(False), gradient(True)
    assert 0 < (halved - exact).norm() < 0.1 * exact.norm()


def test_frozen_embeddings_are_the_same_at_each_load_though_tokens_were_added(tiny_recipe):
    recipe = tiny_recipe("attsum-small")
    base = Path(recipe.base_model)
    vocabulary = SubwordTokenizer(base, recipe.design).vocabulary
    first, second = (
        assemble(recipe.design.architecture, base, vocabulary).head.embedding for _ in range(2)
    )
    assert not first.weight.requires_grad
    assert torch.equal(first.weight, second.weight)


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
