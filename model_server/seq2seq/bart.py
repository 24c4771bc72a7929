"""Write BART as graphs. This needs no torch."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from gistline.model_server.graphs import int8
from gistline.model_server.graphs.builder import Value
from gistline.model_server.graphs.weights import AdaptedWeights
from gistline.model_server.seq2seq.layers import Part, Side, Stack, export

_FIRST_POSITION = 2  # BART's table of positions starts with two unused rows.
_TIED = ("model.shared.weight", "model.decoder.embed_tokens.weight", "lm_head.weight")
"""One table, which a file holds under any of these names."""
_PARTS = {"own": "self_attn", "source": "encoder_attn", "feed_forward": "final"}


def export_bart(weights: AdaptedWeights, shortlist: Sequence[int], out: Path) -> None:
    tokens = weights.stored(next(filter(weights.has, _TIED), _TIED[0]))
    tables = {"tokens": tokens, "bias": np.zeros(len(tokens), np.float32)}
    if weights.has("final_logits_bias"):
        tables["bias"] = weights.stored("final_logits_bias")[0]
    for side in ("encoder", "decoder"):
        tables[side] = weights.stored(f"model.{side}.embed_positions.weight")[_FIRST_POSITION:]
    export(partial(_Bart, weights), tables, shortlist, out)


class _Bart(Stack):
    def __init__(self, weights: AdaptedWeights, side: Side) -> None:
        config = weights.config
        layers, heads = (getattr(config, f"{side}_{key}") for key in ("layers", "attention_heads"))
        size = config.d_model // heads
        super().__init__(side, layers, heads, size, size**-0.5)
        self._weights = weights
        self._product = int8.whole_product if side == "encoder" else int8.rowwise_product

    def first(self, x_RD: Value) -> Value:
        return self._norm(x_RD, f"{self.side}.layernorm_embedding")

    def project(self, x_RD: Value, layer: int, part: Part, roles: str) -> Value:
        name = f"{'decoder' if part == 'source' else self.side}.layers.{layer}.{_PARTS[part]}"
        return self._linear(x_RD, *(f"{name}.{role.replace('o', 'out')}_proj" for role in roles))

    def feed_forward(self, x_RD: Value, layer: int) -> Value:
        name = f"{self.side}.layers.{layer}"
        return self._linear(self.graph.op("Gelu", self._linear(x_RD, f"{name}.fc1")), f"{name}.fc2")

    def residual(
        self, x_RD: Value, layer: int, part: Part, change: Callable[[Value], Value]
    ) -> Value:
        name = f"{self.side}.layers.{layer}.{_PARTS[part]}_layer_norm"
        return self._norm(self.graph.op("Add", x_RD, change(x_RD)), name)

    def _linear(self, x_RD: Value, *names: str) -> Value:
        weight = np.concatenate([self._weights.merged(f"model.{name}") for name in names])
        bias = np.concatenate([self._weights.stored(f"model.{name}.bias") for name in names])
        return self._product(self.graph, x_RD, weight, bias)

    def _norm(self, x_RD: Value, name: str) -> Value:
        scale, bias = (self._weights.stored(f"model.{name}.{part}") for part in ("weight", "bias"))
        return self.graph.op("LayerNormalization", x_RD, scale, bias)
