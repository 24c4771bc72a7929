"""Search a batch of bodies. A body's result does not depend on the others in its batch.

The shapes are those of `layers.py`.
"""

import json
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_server.bart.beams import Rules, Search

_HIDDEN = np.float32(-1e9)
_LANES = 16  # Padded to whole vectors, a sum has the same order whatever padding follows.
_SPARE_CHOICES = 2  # For the tokens that the rules forbid.

Arrays = dict[str, NDArray[Any]]


class Body(NamedTuple):
    ids: list[int]
    wanted: list[int]
    """The tokens that its title may use besides the common ones."""


class Bart:
    """Several threads may search at once. Each search uses one core."""

    def __init__(self, folder: Path) -> None:
        self._encoder, self._step = (
            open_session(folder / f"{n}.onnx") for n in ("encoder", "step")
        )
        self._tables: Arrays = {
            file.stem: np.asarray(np.load(file, mmap_mode="r")) for file in folder.glob("*.npy")
        }
        self._heads: int = json.loads((folder / "sizes.json").read_text())["heads"]
        self._size = self._tables["tokens"].shape[1] // self._heads
        self._caches = len(self._encoder.get_outputs()) // 2

    def search(
        self, bodies: Iterable[Body], prefix: Sequence[int], rules: Rules
    ) -> Iterator[tuple[int, Search]]:
        """Each body's place and its search, as soon as that has ended.

        Bodies are taken one at a time, so that threads can share them out as they go.
        """
        if not (encoded := [(body, self._encoded(body)) for body in bodies]):
            return
        memory = self._stacked([arrays for _, arrays in encoded])
        memory |= self._vocabularies([body for body, _ in encoded])
        places = {Search(rules): place for place in range(len(encoded))}
        going, parents = list(places), list(places.values())
        past = [np.zeros((len(going), self._heads, 0, self._size), np.float32)] * self._caches
        while going:
            position = past[0].shape[2]
            last = [(*prefix, *beam.tokens)[position] for search in going for beam in search.live]
            counts_B = np.array([len(search.live) for search in going])
            best, tokens, past = self._decode(last, parents, counts_B, memory, past, rules)
            if position < len(prefix) - 1:
                continue
            first_rows = dict(zip(going, np.cumsum(counts_B) - counts_B, strict=True))
            for search, first in first_rows.items():
                own = slice(first, first + len(search.live))
                search.advance(best[own].tolist(), tokens[own].tolist())
                if not search.live:
                    yield places[search], search
            _drop_ended(going, memory)
            parents = [first_rows[search] + beam.parent for search in going for beam in search.live]

    def _encoded(self, body: Body) -> list[NDArray[Any]]:
        embedded = self._tables["tokens"][body.ids] + self._tables["encoder"][: len(body.ids)]
        return list(self._encoder.run(None, {"embedded": embedded}))

    def _stacked(self, encoded: Sequence[list[NDArray[Any]]]) -> Arrays:
        count, heads, size = len(encoded), self._heads, self._size
        width = _padded(max(len(outputs[0]) for outputs in encoded))
        memory = {"real": np.full((count, 1, 1, width), _HIDDEN)}
        for number in range(self._caches):
            places = (width, size) if number % 2 else (size, width)
            memory[f"source{number}"] = np.zeros((count, heads, *places), np.int8)
            memory[f"scales{number}"] = np.zeros((count, 1, heads, size), np.float32)
        for row, outputs in enumerate(encoded):
            length = len(outputs[0])
            memory["real"][row, ..., :length] = 0
            for number in range(self._caches):
                order = (1, 0, 2) if number % 2 else (2, 0, 1)
                slot_SHE = memory[f"source{number}"][row].transpose(order)
                slot_SHE[:length] = outputs[2 * number].reshape(-1, heads, size)
                memory[f"scales{number}"][row] = outputs[2 * number + 1].reshape(heads, size)
        return memory

    def _vocabularies(self, bodies: Sequence[Body]) -> Arrays:
        common_V = self._tables["common"]
        owns = [np.setdiff1d(body.wanted, common_V) for body in bodies]
        own_BO = np.full((len(bodies), _padded(max(1, *map(len, owns)))), -1)
        for row, own in enumerate(owns):
            own_BO[row, : len(own)] = own
        return {
            "own": self._tables["tokens"][own_BO],
            "own_bias": np.where(own_BO < 0, _HIDDEN, self._tables["bias"][own_BO])[:, None],
            "ids": np.hstack([np.tile(common_V, (len(bodies), 1)), own_BO]),
        }

    def _decode(
        self,
        last_R: list[int],
        parents_R: list[int],
        counts_B: NDArray[np.int64],
        memory: Arrays,
        past: list[NDArray[np.float32]],
        rules: Rules,
    ) -> tuple[NDArray[np.float32], NDArray[np.int64], list[NDArray[np.float32]]]:
        """Each row's best next tokens with their log-probabilities, and the grown caches."""
        tables, position = self._tables, past[0].shape[2]
        is_live_BK = np.arange(max(2, counts_B.max())) < counts_B[:, None]
        inputs = {
            **memory,
            **{f"past{number}": cache for number, cache in enumerate(past)},
            "embedded": tables["tokens"][last_R] + tables["decoder"][position],
            "parents": np.array(parents_R),
            "spread": (np.cumsum(is_live_BK) - 1).reshape(is_live_BK.shape),
            "pack": np.flatnonzero(is_live_BK),
            "choices": np.array([min(rules.beams + _SPARE_CHOICES, len(tables["common"]))]),
        }
        ids = inputs.pop("ids")
        best, places, *grown = self._step.run(None, inputs)
        return best, ids[np.nonzero(is_live_BK)[0][:, None], places], grown


def _drop_ended(going: list[Search], memory: Arrays) -> None:
    """The last takes the place of one that has ended, so only one body's arrays are copied."""
    for row in reversed(range(len(going))):
        if not going[row].live:
            going[row] = going[-1]
            del going[-1]
            for name, array in memory.items():
                array[row] = array[-1]
                memory[name] = array[:-1]


def _padded(length: int) -> int:
    return math.ceil(length / _LANES) * _LANES


def open_session(path: Path) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # An error is raised, and need not be printed too.
    # The graphs are fused by hand. The optimizer would put in a slower layer norm.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
