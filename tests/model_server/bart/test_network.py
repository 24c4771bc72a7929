"""The int8 graphs against transformers' own forward pass, on a tiny BART."""

import pytest
import torch
from transformers import BartConfig, BartForConditionalGeneration

from model_server.bart.beams import Rules
from model_server.bart.export import export_bart
from model_server.bart.network import Bart, Body

START, END = (2, 0), 2
RULES = Rules(beams=3, min_tokens=2, max_tokens=6, no_repeat=2, end=END)
BODIES = [[0, *range(5 + n, 9 + 4 * n), END] for n in range(7)]


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    sizes = {"layers": 2, "attention_heads": 4, "ffn_dim": 96}
    stacks = {f"{side}_{k}": v for side in ("encoder", "decoder") for k, v in sizes.items()}
    config = BartConfig(vocab_size=60, d_model=64, init_std=0.1, **stacks)
    network = BartForConditionalGeneration(config).eval()
    with torch.no_grad():
        for name, weight in network.named_parameters():
            if name.endswith("bias"):
                weight.normal_(std=0.1)
        network.final_logits_bias[0, END] = 2.5
    return network


def search(folder, bodies):
    found = dict(Bart(folder).search([Body(ids, ids) for ids in bodies], START, RULES))
    return [found[place].ended for place in range(len(bodies))]


@pytest.mark.parametrize("shortlist", [[], list(range(40, 60))])
def test_likelihoods_are_those_of_transformers_among_the_allowed_tokens(
    network, shortlist, tmp_path
):
    export_bart(network, shortlist, tmp_path)
    for ids, ended in zip(BODIES, search(tmp_path, BODIES), strict=True):
        allowed = sorted({*ids, *(shortlist or range(60))})
        assert len(ended) >= RULES.beams
        for _, likelihood, tokens, _ in ended:
            given = torch.tensor([ids]), torch.tensor([[*START, *tokens]])
            logits = network(input_ids=given[0], decoder_input_ids=given[1]).logits[0, 1:]
            steps = logits[:, allowed].log_softmax(-1)
            expected = sum(steps[n, allowed.index(t)] for n, t in enumerate((*tokens, END)))
            assert likelihood == pytest.approx(expected.item(), abs=0.15)


def test_a_result_is_exactly_the_same_in_any_batch(network, tmp_path):
    export_bart(network, list(range(40, 60)), tmp_path)
    assert search(tmp_path, BODIES) == [search(tmp_path, [ids])[0] for ids in BODIES]
    assert search(tmp_path, []) == []
