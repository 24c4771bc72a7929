"""Ask the checker how true, whole and specific some titles of one body are."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from gistline.model_server.conversion import exported_judge
from gistline.model_server.judge.network import Reader
from gistline.model_server.parts import part_of
from gistline.model_server.titles.checking.grades import BODY_TOKENS, Grade, Packer


class Checker:
    def __init__(self, exported: Path) -> None:
        self._packer, self._reader = Packer(exported), Reader(exported)

    def grades(self, body: str, titles: Sequence[str], most: int = BODY_TOKENS) -> list[Grade]:
        """Of a prepared body. A title's grade does not depend on those after it."""
        grades = []
        for pack in self._packer.packs(body, titles, most):
            odds_TG = np.exp(self._reader.logits(pack.ids, **pack.arrays()))
            grades += [Grade(*row) for row in (odds_TG / odds_TG.sum(1, keepdims=True)).tolist()]
        return grades


def checker_for(model: Path) -> Checker:
    """Models that have the same checker share it."""
    return _loaded(exported_judge(part_of(model, "checker")))


_loaded = lru_cache(4)(Checker)
