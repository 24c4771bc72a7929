"""Write an ONNX graph as a sequence of calls."""

from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

FLOAT, INDEX, BYTE = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64, onnx.TensorProto.INT8
_RUNTIMES_OWN = "com.microsoft"  # The domain of ONNX Runtime's fused operators.
_FUSED = ("DynamicQuantizeMatMul", "FastGelu", "Gelu", "MatMulIntegerToFloat", "MultiHeadAttention")

Value = str
"""A tensor's name."""


class Graph:
    def __init__(self) -> None:
        self._names = (f"t{number}" for number in count())
        versions = [helper.make_opsetid("", 18), helper.make_opsetid(_RUNTIMES_OWN, 1)]
        # It is filled in place, since a copy of a large network's weights would double the memory.
        self._model = onnx.ModelProto(ir_version=9, opset_import=versions)
        self._graph = self._model.graph

    def input(self, name: str, kind: int, rank: int) -> Value:
        self._graph.input.append(helper.make_tensor_value_info(name, kind, [None] * rank))
        return name

    def output(self, value: Value, kind: int = FLOAT) -> None:
        """Outputs are returned in the order of these calls."""
        self._graph.output.append(helper.make_tensor_value_info(value, kind, None))

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> Value:
        """An input that is no `Value` becomes a constant."""
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def ops(self, kind: str, results: int, *inputs: Any, **attributes: Any) -> list[Value]:
        outputs = [next(self._names) for _ in range(results)]
        values = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        domain = _RUNTIMES_OWN if kind in _FUSED else ""
        self._graph.node.append(
            helper.make_node(kind, values, outputs, domain=domain, **attributes)
        )
        return outputs

    def save(self, path: Path) -> None:
        self._graph.name = path.stem
        path.write_bytes(self._model.SerializeToString())

    def _constant(self, value: Any) -> Value:
        name = next(self._names)
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name
