"""Write a gated T5, such as Flan-T5, as graphs. This needs no torch."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gistline.model_server.graphs import int8
from gistline.model_server.graphs.builder import Value
from gistline.model_server.graphs.weights import AdaptedWeights
from gistline.model_server.seq2seq.layers import Part, Side, Stack, export

_MOST_TOKENS = 512


def export_t5(weights: AdaptedWeights, shortlist: Sequence[int], out: Path) -> None:
    no_positions = np.zeros((_MOST_TOKENS, 1), np.float32)  # Its attention goes by distances.
    tables = {
        "tokens": weights.stored("shared.weight"),
        "outputs": weights.stored("lm_head.weight"),
        "bias": np.zeros(weights.config.vocab_size, np.float32),
        "encoder": no_positions,
        "decoder": no_positions,
    }
    export(partial(_T5, weights), tables, shortlist, out)


class _T5(Stack):
    def __init__(self, weights: AdaptedWeights, side: Side) -> None:
        self._weights, self._config = weights, (config := weights.config)
        layers = config.num_layers if side == "encoder" else config.num_decoder_layers
        super().__init__(side, layers, config.num_heads, config.d_kv, 1.0)

    def last(self, x_RD: Value) -> Value:
        return self._norm(x_RD, f"{self.side}.final_layer_norm")

    def project(self, x_RD: Value, layer: int, part: Part, roles: str) -> Value:
        kind = "SelfAttention" if part == "own" else "EncDecAttention"
        return self._linear(x_RD, *(f"{self._name(layer, part)}.{kind}.{role}" for role in roles))

    def feed_forward(self, x_RD: Value, layer: int) -> Value:
        name, graph = f"{self._name(layer, 'feed_forward')}.DenseReluDense", self.graph
        both = self._linear(x_RD, f"{name}.wi_0", f"{name}.wi_1")
        gate, wide = graph.ops("Split", 2, both, axis=1, num_outputs=2)
        return self._linear(graph.op("Mul", graph.op("FastGelu", gate), wide), f"{name}.wo")

    def residual(
        self, x_RD: Value, layer: int, part: Part, change: Callable[[Value], Value]
    ) -> Value:
        normed_RD = self._norm(x_RD, f"{self._name(layer, part)}.layer_norm")
        return self.graph.op("Add", x_RD, change(normed_RD))

    def biases(self, x_RD: Value, lineage: Value = "") -> Value:
        op, farthest = self.graph.op, self._config.relative_attention_max_distance
        if lineage:  # It has K places for each step, and the last step's ask.
            beams, places = (op("Gather", op("Shape", lineage), axis) for axis in (2, 3))
            keys = op("Div", op("Range", 0, places, 1), beams)
            queries = op("ReduceMax", keys)
        else:
            keys = queries = op("Range", 0, op("Gather", op("Shape", x_RD), 0), 1)
        ahead = op("Clip", op("Sub", keys, op("Unsqueeze", queries, [1])), -farthest, farthest)
        name = f"{self._name(0, 'own')}.SelfAttention.relative_attention_bias.weight"
        table = self._weights.stored(name)[self._buckets(np.arange(-farthest, farthest + 1))].T
        biases = op("Gather", table[None], op("Add", ahead, farthest), axis=2)
        return op("Add", biases, lineage) if lineage else biases

    def _buckets(self, ahead: NDArray[np.int64]) -> NDArray[np.int64]:
        """Near distances have a bucket each, and far ones share by their logarithm."""
        count, offset = self._config.relative_attention_num_buckets, np.zeros_like(ahead)
        if self.side == "encoder":
            count, offset = count // 2, (ahead > 0) * (count // 2)
        distance, near = np.abs(ahead), count // 2
        span = np.log2(self._config.relative_attention_max_distance / near)
        far = near + np.log2(distance.clip(1) / near) / span * (count - near)
        return offset + np.where(distance < near, distance, far.astype(int).clip(max=count - 1))

    def _name(self, layer: int, part: Part) -> str:
        side = "decoder" if part == "source" else self.side
        place = {"own": 0, "source": 1, "feed_forward": 1 + (side == "decoder")}[part]
        return f"{side}.block.{layer}.layer.{place}"

    def _linear(self, x_RD: Value, *names: str) -> Value:
        """T5 has a few tokens with huge features, so each token needs a scale of its own."""
        weight = np.concatenate([self._weights.merged(name) for name in names])
        return int8.rowwise_product(self.graph, x_RD, weight)

    def _norm(self, x_RD: Value, name: str) -> Value:
        scale, epsilon = self._weights.stored(f"{name}.weight"), self._config.layer_norm_epsilon
        return self.graph.op("SimplifiedLayerNormalization", x_RD, scale, epsilon=epsilon)
