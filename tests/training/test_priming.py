"""A primed network starts out pointing at the source state that its query resembles."""

from collections import Counter

import pytest
import torch

from gistline.model_server.networks.parts import Memory
from gistline.training.priming import prime
from gistline.training.titles.recipes import SMALL
from tests.model_server.networks.test_networks import SOURCES, log_probs, network_of


@pytest.mark.parametrize("name", ["attsum-small", "attsum-lstm-small", "itape-small"])
@torch.no_grad()
def test_the_pointer_finds_the_state_that_it_is_asked_for(tiny_recipe, name):
    network = network_of(tiny_recipe(name))
    attention = network.head.attention or network.decoder.attention
    states = torch.randn(1, 20, attention.key.in_features)
    memory = Memory(states, None, None, None, torch.ones(1, 20, dtype=torch.bool))

    def weight_on_own_place():
        return attention(states, attention.keys(memory), memory).weights_RTS[0].diagonal().mean()

    assert weight_on_own_place() < 0.1
    prime(network, Counter())
    assert weight_on_own_place() > 0.75


@pytest.mark.parametrize("factor", [0.1, 10])
@torch.no_grad()
def test_the_encoders_states_have_unit_size_whatever_its_own(tiny_recipe, factor):
    network = network_of(tiny_recipe("attsum-small"))
    network.encoder.transformer.encoder.layer[-1].output.LayerNorm.weight *= factor
    prime(network, Counter())
    assert network.start(SOURCES).memory.states_BSD.std() == pytest.approx(1, abs=0.01)


def test_the_ablation_without_copying_also_starts_from_the_counts(tiny_recipe):
    network = network_of(tiny_recipe("attsum-no-copy-small"))
    prime(network, Counter({11: 7_500, 12: 2_500}))
    chances = log_probs(network, SOURCES[:1], [])[0, 0].exp()
    assert chances[11:13].tolist() == pytest.approx([0.75, 0.25], abs=0.03)


def test_the_small_networks_are_compared_under_the_same_help():
    searches = {own.design.search.model_copy(update={"beams": 1}) for own in SMALL.values()}
    assert len(searches) == 1
    assert all(own.primed for own in SMALL.values())
