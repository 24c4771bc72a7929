"""How much of the comments' own wording a passage adds to a summary."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from copy import copy
from typing import Self

_WORD = re.compile(r"[^\W_]+")


def count_terms(text: str) -> Counter[str]:
    return Counter(word.removesuffix("s") or word for word in _WORD.findall(text.lower()))


class WordCoverage:
    """The weighted share of each comment's words that the summary holds so far."""

    def __init__(self, texts: Iterable[str], weights: Iterable[float]) -> None:
        self._worth: dict[tuple[str, int], float] = defaultdict(float)  # Of a word's nth use.
        self._used: Counter[str] = Counter()
        for terms, weight in zip(map(count_terms, texts), weights, strict=True):
            each = weight / max(1, terms.total())
            for term, count in terms.items():
                for use in range(count):
                    self._worth[term, use] += each

    def unused(self) -> Self:
        """The same comments, and an empty summary."""
        fresh = copy(self)
        fresh._used = Counter()
        return fresh

    def gain(self, terms: Counter[str]) -> float:
        worth, used = self._worth, self._used
        return sum(
            worth.get((term, used[term] + use), 0.0)
            for term, count in terms.items()
            for use in range(count)
        )

    def add(self, terms: Counter[str]) -> None:
        self._used += terms
