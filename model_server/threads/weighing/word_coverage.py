"""How much of the comments' own wording a passage adds to a summary.

Shapes: T terms, U uses of a term in a passage, P passages.
"""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gistline.model_server.threads.reading.voices import REMEMBERED_COMMENTS

_WORD = re.compile(r"[^\W_]+")
_USE_BITS = 12  # A comment is cut at 6,000 characters, so no term has more uses.


@lru_cache(3 * REMEMBERED_COMMENTS)
def _packed_uses(text: str) -> bytes:
    """A number for each word: its term's hash, and which use of that term it is."""
    terms = Counter([word.removesuffix("s") or word for word in _WORD.findall(text.lower())])
    uses = [
        hash(term) >> _USE_BITS << _USE_BITS | use
        for term, count in terms.items()
        for use in range(min(count, 1 << _USE_BITS))
    ]
    return array("q", uses).tobytes()


def _uses(texts: Iterable[str]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The packed uses of all the texts, and whose each is."""
    packed = list(map(_packed_uses, texts))
    owners = np.repeat(np.arange(len(packed)), [len(uses) // 8 for uses in packed])
    return np.frombuffer(b"".join(packed), np.int64), owners


class WordCoverage:
    """The weighted share of each comment's words that the summary holds so far."""

    def __init__(
        self, texts: Iterable[str], weights: Iterable[float], passages: Sequence[str]
    ) -> None:
        packed, owners = _uses(texts)
        terms_T, term = np.unique(packed >> _USE_BITS, return_inverse=True)
        use = packed & (1 << _USE_BITS) - 1
        self._uses_T = np.zeros(len(terms_T), dtype=int)
        np.maximum.at(self._uses_T, term, use + 1)
        self._start_T = np.cumsum(self._uses_T + 1) - self._uses_T - 1
        self._used_T = np.zeros_like(self._uses_T)
        # One row of the worths of each term's first use, second, ..., and a zero for any further.
        each = np.fromiter(weights, float)[owners] / np.bincount(owners)[owners]
        self._worth = np.bincount(self._start_T[term] + use, each, (self._uses_T + 1).sum())

        packed, owners = _uses(passages)
        known = np.isin(packed >> _USE_BITS, terms_T)
        self._passage_U, self._use_U = owners[known], packed[known] & (1 << _USE_BITS) - 1
        self._term_U = np.searchsorted(terms_T, packed[known] >> _USE_BITS)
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
