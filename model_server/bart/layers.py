"""BART's encoder and one step of its decoder, as ONNX graphs.

Shapes: B bodies, K beams, R live beams of all the bodies, S source tokens, D features, H heads of
E features, V common tokens, O tokens that only one body may use.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_server.graphs import int8
from model_server.graphs.builder import BYTE, FLOAT, INDEX, Graph, Value

Weights = Mapping[str, int8.Floats]
Product = Callable[[Graph, Value, int8.Floats, int8.Floats], Value]

_BY_HEAD = (0, 2, 1, 3)


class _Stack:
    """The layers of one side. Weights have the names that transformers gives them."""

    def __init__(self, weights: Weights, heads: int, product: Product) -> None:
        self.graph = Graph()
        self.heads = heads
        self._weights = weights
        self._product = product

    def embedded(self, side: str) -> Value:
        return self._norm(self.graph.input("embedded", FLOAT, 2), f"{side}.layernorm_embedding")

    def linear(self, x_RD: Value, *names: str) -> Value:
        """Several layers of one input are one product, with their results side by side."""
        weight, bias = (
            np.concatenate([self._weights[f"{name}.{part}"] for name in names])
            for part in ("weight", "bias")
        )
        return self._product(self.graph, x_RD, weight, bias)

    def attention(self, qkv_BK3D: Value, *others: Value, caches: int = 0) -> list[Value]:
        """Self-attention's result in rows, then its grown caches."""
        inputs = self.graph.ops("Split", 3, qkv_BK3D, axis=2, num_outputs=3)
        mixed, *grown = self.graph.ops(
            "MultiHeadAttention", 1 + caches, *inputs, *others, num_heads=self.heads
        )
        return [self.graph.op("Flatten", mixed, axis=2), *grown]

    def qkv(self, x_RD: Value, name: str) -> Value:
        return self.linear(x_RD, *(f"{name}.{part}_proj" for part in "qkv"))

    def attended(self, x_RD: Value, mixed_RD: Value, name: str) -> Value:
        change_RD = self.linear(mixed_RD, f"{name}.out_proj")
        return self._norm(self.graph.op("Add", x_RD, change_RD), f"{name}_layer_norm")

    def feed_forward(self, x_RD: Value, layer: str) -> Value:
        wide = self.graph.op("Gelu", self.linear(x_RD, f"{layer}.fc1"))
        change_RD = self.linear(wide, f"{layer}.fc2")
        return self._norm(self.graph.op("Add", x_RD, change_RD), f"{layer}.final_layer_norm")

    def _norm(self, x_RD: Value, name: str) -> Value:
        scale, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return self.graph.op("LayerNormalization", x_RD, scale, bias)


def encoder_graph(weights: Weights, config: Any) -> Graph:
    """One body, unpadded. For each decoder layer it gives keys and values, each with its scales."""
    stack = _Stack(weights, config.encoder_attention_heads, int8.whole_product)
    graph, x_SD = stack.graph, stack.embedded("encoder")
    for number in range(config.encoder_layers):
        layer = f"encoder.layers.{number}"
        own = f"{layer}.self_attn"
        (mixed_SD,) = stack.attention(graph.op("Unsqueeze", stack.qkv(x_SD, own), [0]))
        x_SD = stack.feed_forward(stack.attended(x_SD, mixed_SD, own), layer)
    # What all keys share does not change a softmax, and would use up their few bits.
    centred_SD = graph.op("Sub", x_SD, graph.op("ReduceMean", x_SD, [0]))
    for number in range(config.decoder_layers):
        name = f"decoder.layers.{number}.encoder_attn"
        for x in (stack.linear(centred_SD, f"{name}.k_proj"), stack.linear(x_SD, f"{name}.v_proj")):
            rounded_SD, scales_1D = int8.rounded_columns(graph, x)
            graph.output(rounded_SD, BYTE)
            graph.output(scales_1D)
    return graph


def step_graph(weights: Weights, config: Any, common_V: NDArray[np.int64]) -> Graph:
    """One token of each live beam. It gives the best next tokens, then the grown caches.

    `spread` lays the R rows out as K a body, so that they share one copy of its keys and values,
    and `pack` picks the live ones out again. They share one cache too, of K places a step, in which
    `lineage` shows each beam its own tokens. So no cache is sorted when beams change places.
    """
    stack = _Stack(weights, config.decoder_attention_heads, int8.rowwise_product)
    graph, op, size = stack.graph, stack.graph.op, config.d_model // stack.heads
    x_RD, real_B11S = stack.embedded("decoder"), graph.input("real", FLOAT, 4)
    spread_BK, pack_R = graph.input("spread", INDEX, 2), graph.input("pack", INDEX, 1)
    lineage = graph.input("lineage", FLOAT, 4)

    def read_source(q_RD: Value, number: int) -> Value:
        keys_BHES, values_BHSE = (graph.input(f"source{number + n}", BYTE, 4) for n in (0, 1))
        key_scales, value_scales = (graph.input(f"scales{number + n}", FLOAT, 4) for n in (0, 1))
        q_BKHE = op("Reshape", op("Gather", q_RD, spread_BK), [0, 0, stack.heads, size])
        q_BHKE = op("Transpose", op("Mul", q_BKHE, key_scales), perm=_BY_HEAD)
        scores_BHKS = int8.times(graph, q_BHKE, keys_BHES, np.float32(size**-0.5))
        shares_BHKS = op("Softmax", op("Add", scores_BHKS, real_B11S), axis=-1)
        mixed_BHKE = int8.times(graph, shares_BHKS, values_BHSE, signed=False)
        mixed_BKHE = op("Mul", op("Transpose", mixed_BHKE, perm=_BY_HEAD), value_scales)
        return op("Gather", op("Flatten", mixed_BKHE, axis=2), pack_R)

    caches = []
    for number in range(config.decoder_layers):
        layer, cross = f"decoder.layers.{number}", f"decoder.layers.{number}.encoder_attn"
        past = [graph.input(f"past{2 * number + n}", FLOAT, 4) for n in (0, 1)]
        qkv_BK3D = op("Gather", stack.qkv(x_RD, f"{layer}.self_attn"), spread_BK)
        mixed, *grown = stack.attention(qkv_BK3D, "", "", lineage, *past, caches=len(past))
        x_RD = stack.attended(x_RD, op("Gather", mixed, pack_R), f"{layer}.self_attn")
        mixed_RD = read_source(stack.linear(x_RD, f"{cross}.q_proj"), 2 * number)
        x_RD = stack.feed_forward(stack.attended(x_RD, mixed_RD, cross), layer)
        caches += grown

    own_BOK = op(
        "MatMul",
        graph.input("own", FLOAT, 3),
        op("Transpose", op("Gather", x_RD, spread_BK), perm=(0, 2, 1)),
    )
    own_BKO = op("Add", op("Transpose", own_BOK, perm=(0, 2, 1)), graph.input("own_bias", FLOAT, 3))
    own_RO = op("Gather", op("Flatten", own_BKO, axis=2), pack_R)
    output = weights["output.weight"][common_V], weights["output.bias"][common_V]
    logits = op("Concat", int8.rowwise_product(graph, x_RD, *output), own_RO, axis=1)
    likelihoods = op("LogSoftmax", logits, axis=1)
    best, places = graph.ops("TopK", 2, likelihoods, graph.input("choices", INDEX, 1))
    graph.output(best)
    graph.output(places, INDEX)
    for cache in caches:
        graph.output(cache)
    return graph
