"""Matrix products in int8. The right side is rounded once, and the left side at each run."""

import numpy as np
from numpy.typing import NDArray

from gistline.model_server.graphs.builder import Graph, Value

# Without VNNI, x86 adds two byte products in 16 bits. A right side of 7 bits cannot overflow that.
_RIGHT_LIMIT = np.float32(63)

Floats = NDArray[np.float32]


def whole_product(graph: Graph, x_RI: Value, weight_OI: Floats, bias_O: Floats) -> Value:
    """All rows have one scale, so they must be of one body. It saves five passes over them."""
    return graph.op("DynamicQuantizeMatMul", x_RI, *_rounded(weight_OI), "", bias_O)


def rowwise_product(
    graph: Graph, x_RI: Value, weight_OI: Floats, bias_O: Floats | None = None
) -> Value:
    product_RO = times(graph, x_RI, *_rounded(weight_OI))
    return product_RO if bias_O is None else graph.op("Add", product_RO, bias_O)


def times(
    graph: Graph, left: Value, right: object, scales: object = np.float32(1), *, signed: bool = True
) -> Value:
    """Each row of `left` has its own scale, so no row's result depends on another row."""
    largest = graph.op("ReduceMax", graph.op("Abs", left) if signed else left, [-1])
    step, zero = np.float32(1 / 127 if signed else 1 / 255), np.uint8(128 if signed else 0)
    rounded = graph.op("QuantizeLinear", graph.op("Div", left, largest), step, zero)
    product = graph.op("MatMulIntegerToFloat", rounded, right, step, scales, zero)
    return graph.op("Mul", product, largest)


def rounded_columns(graph: Graph, x_SD: Value) -> tuple[Value, Value]:
    """A right side that is known only at run time, and each column's scale."""
    largest_1D = graph.op(
        "Max", graph.op("ReduceMax", graph.op("Abs", x_SD), [0]), np.float32(1e-9)
    )
    scales_1D = graph.op("Div", largest_1D, _RIGHT_LIMIT)
    units_SD = graph.op("Div", x_SD, scales_1D)
    return graph.op("QuantizeLinear", units_SD, np.float32(1), np.int8(0)), scales_1D


def _rounded(weight_OI: Floats) -> tuple[NDArray[np.int8], Floats]:
    scales_O = np.abs(weight_OI).max(1).clip(1e-12) / _RIGHT_LIMIT
    return (weight_OI / scales_O[:, None]).round().astype(np.int8).T, scales_O
