"""Search a batch of bodies. A body's result does not depend on the others in its batch.

The shapes are those of `layers.py`.
"""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gistline.model_server.graphs.session import open_session
from gistline.model_server.seq2seq.beams import Rewards, Rules, Search, no_rewards

_HIDDEN = np.float32(-1e9)
_LANES = 16  # Padded to whole vectors, a sum has the same order whatever padding follows.
_SPARE_CHOICES = 5  # For the tokens that the rules forbid, and those that a reward lifts.

Arrays = dict[str, NDArray[Any]]


class Body(NamedTuple):
    ids: list[int]
    wanted: list[int]
    """The tokens that its title may use besides the common ones."""
    rewards: Rewards = no_rewards


class Searcher:
    """Several threads may search at once. Each search uses one core."""

    def __init__(self, folder: Path) -> None:
        self._encoder, self._step = (
            open_session(folder / f"{n}.onnx") for n in ("encoder", "step")
        )
        self._tables: Arrays = {
            file.stem: np.asarray(np.load(file, mmap_mode="r")) for file in folder.glob("*.npy")
        }
        self._outputs = self._tables.get("outputs", self._tables["tokens"])
        sizes: dict[str, int] = json.loads((folder / "sizes.json").read_text())
        self._heads, self._size = sizes["heads"], sizes["size"]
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
        places = {Search(rules, body.rewards): place for place, (body, _) in enumerate(encoded)}
        going, slots = list(places), max(2, rules.beams)  # One row would take another kernel.
        memory["lineage"] = np.zeros((len(going), 1, slots, 0), np.float32)
        for number in range(self._caches):
            memory[f"past{number}"] = np.zeros((len(going), self._heads, 0, self._size), np.float32)
        position = 0
        while going:
            last = [(*prefix, *beam.tokens)[position] for search in going for beam in search.live]
            best, tokens = self._decode(last, position, going, memory)
            position, first = position + 1, 0
            if position < len(prefix):
                continue
            for search in going:
                own = slice(first, first := first + len(search.live))
                search.advance(best[own].tolist(), tokens[own].tolist())
                if not search.live:
                    yield places[search], search
            _drop_ended(going, memory)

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
            "own": self._outputs[own_BO],
            "own_bias": np.where(own_BO < 0, _HIDDEN, self._tables["bias"][own_BO])[:, None],
            "ids": np.hstack([np.tile(common_V, (len(bodies), 1)), own_BO]),
        }

    def _decode(
        self, last_R: list[int], position: int, going: Sequence[Search], memory: Arrays
    ) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """Each row's best next tokens and their log-probabilities. The memory's caches grow."""
        tables, slots = self._tables, memory["lineage"].shape[2]
        is_live_BK = np.arange(slots) < np.array([[len(search.live)] for search in going])
        parents_BK = np.zeros(is_live_BK.shape, np.int64)
        parents_BK[is_live_BK] = [beam.parent for search in going for beam in search.live]
        memory["lineage"] = _descended(memory["lineage"], parents_BK)
        inputs = {
            **memory,
            "embedded": tables["tokens"][last_R] + tables["decoder"][position],
            "spread": (np.cumsum(is_live_BK) - 1).reshape(is_live_BK.shape),
            "pack": np.flatnonzero(is_live_BK),
            "choices": np.array([min(slots + _SPARE_CHOICES, len(tables["common"]))]),
        }
        ids = inputs.pop("ids")
        best, places, *grown = self._step.run(None, inputs)
        memory.update((f"past{number}", cache) for number, cache in enumerate(grown))
        return best, ids[np.nonzero(is_live_BK)[0][:, None], places]


def _descended(lineage: NDArray[np.float32], parents_BK: NDArray[np.int64]) -> NDArray[np.float32]:
    """Each beam sees what its parent saw in the cache, and its own place of this step."""
    count, slots = parents_BK.shape
    inherited = lineage[np.arange(count)[:, None], 0, parents_BK]
    own = np.tile(_HIDDEN * (1 - np.eye(slots, dtype=np.float32)), (count, 1, 1))
    return np.concatenate([inherited, own], axis=2)[:, None]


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
