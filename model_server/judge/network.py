"""Ask a judge. Each case is read by itself, so a verdict depends on nothing else."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gistline.model_server.conversion import exported_judge
from gistline.model_server.graphs.session import open_session
from gistline.model_server.judge.questions import (
    GRAPH_FILE,
    MAX_TOKENS,
    STANCES,
    TOKENS_FILE,
    Case,
    CaseTokenizer,
    Verdict,
)
from gistline.model_server.parts import part_of
from gistline.model_server.remembering import Remembered

_REMEMBERED_VERDICTS = 300_000  # About 180 MB when full.


class Reader:
    """Runs an exported graph."""

    def __init__(self, exported: Path) -> None:
        self._tokens = np.load(exported / TOKENS_FILE, mmap_mode="r")
        self._session = open_session(exported / GRAPH_FILE)

    def logits(self, ids: list[int], **arrays: NDArray[np.float32]) -> NDArray[np.float64]:
        length = len(ids)
        bounds = {
            "nearest": MAX_TOKENS - length,
            "farthest": MAX_TOKENS + length - 1,
            "own": length - 1,
            "length": length,
        }
        inputs = {name: np.array([bound]) for name, bound in bounds.items()} | arrays
        (logits,) = self._session.run(None, inputs | {"embedded": self._tokens[ids].astype("f4")})
        return np.asarray(logits, np.float64)


class Judge:
    def __init__(self, exported: Path) -> None:
        self.tokenizer = CaseTokenizer(exported)
        self.verdicts = Remembered(self._read, _REMEMBERED_VERDICTS).answers
        self._reader = Reader(exported)

    def _read(self, cases: Sequence[Case]) -> list[Verdict]:
        return [self._verdict(self.tokenizer.ids(case)) for case in cases]

    def _verdict(self, ids: list[int]) -> Verdict:
        odds = np.exp(self._reader.logits(ids)[0])
        totals = np.concatenate([np.full(STANCES, odds[:STANCES].sum()), 1 + odds[STANCES:]])
        return Verdict(*(odds / totals).tolist())


def judge_for(model: Path, language: str) -> Judge:
    """Models that have the same judge share it, with what it remembers."""
    return _loaded(
        exported_judge(part_of(model, "judge" if language == "en" else "judge-multilingual"))
    )


_loaded = lru_cache(4)(Judge)
