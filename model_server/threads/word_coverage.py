"""How much of the comments' own wording a passage adds to a summary.

Shapes: T terms, U uses of a term in a passage, P passages.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from copy import copy
from typing import Self

import numpy as np
from numpy.typing import NDArray

_WORD = re.compile(r"[^\W_]+")


def _count_terms(text: str) -> Counter[str]:
    return Counter([word.removesuffix("s") or word for word in _WORD.findall(text.lower())])


class WordCoverage:
    """The weighted share of each comment's words that the summary holds so far."""

    def __init__(
        self, texts: Iterable[str], weights: Iterable[float], passages: Sequence[str]
    ) -> None:
        worth: dict[str, list[float]] = defaultdict(list)  # Of a term's first use, second, ...
        for terms, weight in zip(map(_count_terms, texts), weights, strict=True):
            each = float(weight) / max(1, terms.total())
            for term, count in terms.items():
                uses = worth[term]
                uses += [0.0] * (count - len(uses))
                for use in range(count):
                    uses[use] += each
        numbers = {term: number for number, term in enumerate(worth)}
        # One row of all terms' worths, with a zero after each for the uses beyond its last.
        self._worth = np.array([value for uses in worth.values() for value in (*uses, 0.0)])
        self._uses_T = np.array([len(uses) for uses in worth.values()], dtype=int)
        self._start_T = np.cumsum(self._uses_T + 1) - self._uses_T - 1
        self._used_T = np.zeros_like(self._uses_T)

        found = [
            (passage, numbers[term], use)
            for passage, terms in enumerate(map(_count_terms, passages))
            for term, count in terms.items()
            if term in numbers
            for use in range(count)
        ]
        self._passage_U, self._term_U, self._use_U = np.array(found, dtype=int).reshape(-1, 3).T
        self._passages = len(passages)

    def unused(self) -> Self:
        """The same comments, and an empty summary."""
        fresh = copy(self)
        fresh._used_T = np.zeros_like(self._used_T)
        return fresh

    def gains(self) -> NDArray[np.number]:
        """What each passage would add."""
        term_U = self._term_U
        use_U = np.minimum(self._used_T[term_U] + self._use_U, self._uses_T[term_U])
        worth_U = self._worth[self._start_T[term_U] + use_U]
        return np.bincount(self._passage_U, worth_U, self._passages)

    def add(self, passage: int) -> None:
        np.add.at(self._used_T, self._term_U[self._passage_U == passage], 1)
