"""Write an ONNX graph as a sequence of calls."""

from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

FLOAT, INDEX, BYTE = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64, onnx.TensorProto.INT8
_RUNTIMES_OWN = "com.microsoft"  # The domain of ONNX Runtime's fused operators.
_FUSED = ("DynamicQuantizeMatMul", "Gelu", "MatMulIntegerToFloat", "MultiHeadAttention")

Value = str
"""A tensor's name."""


class Graph:
    def __init__(self) -> None:
        self._names = (f"t{number}" for number in count())
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []

    def input(self, name: str, kind: int, rank: int) -> Value:
        self._inputs.append(helper.make_tensor_value_info(name, kind, [None] * rank))
        return name

    def output(self, value: Value, kind: int = FLOAT) -> None:
        """Outputs are returned in the order of these calls."""
        self._outputs.append(helper.make_tensor_value_info(value, kind, None))

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> Value:
        """An input that is no `Value` becomes a constant."""
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def ops(self, kind: str, results: int, *inputs: Any, **attributes: Any) -> list[Value]:
        outputs = [next(self._names) for _ in range(results)]
        values = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        domain = _RUNTIMES_OWN if kind in _FUSED else ""
        self._nodes.append(helper.make_node(kind, values, outputs, domain=domain, **attributes))
        return outputs

    def save(self, path: Path) -> None:
        graph = helper.make_graph(
            self._nodes, path.stem, self._inputs, self._outputs, self._constants
        )
        versions = [helper.make_opsetid("", 18), helper.make_opsetid(_RUNTIMES_OWN, 1)]
        model = helper.make_model(graph, opset_imports=versions, ir_version=9)
        path.write_bytes(model.SerializeToString())

    def _constant(self, value: Any) -> Value:
        name = next(self._names)
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
