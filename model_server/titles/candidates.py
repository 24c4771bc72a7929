"""Judge the titles that beam search proposes."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from model_server.titles.grounding import invented_facts

_MAX_OVERLAP = 0.88
_WORD = re.compile(r"\w+")
_DANGLING = re.compile(r"(?:\b(?:an?|the|and|or|but|of|when|if|because|than)|[,:(\[-])$")
_STUTTER = re.compile(r"(?<!\S)(?:(\S+) \1|(\w{8,}) \S+ \2)(?!\S)", re.I)
_PAIRS = (("(", ")"), ("[", "]"), ("{", "}"))


class Candidate(NamedTuple):
    title: str
    confidence: float


def by_agreement(candidates: list[Candidate]) -> list[Candidate]:
    """The candidates, those first that share most words with the others.

    On held-out projects this picks better titles than the model's own ranking does. Of two that
    differ only in spaces the likelier stays, since the other has run two words together.
    """
    spellings: dict[str, Candidate] = {}
    for candidate in sorted(candidates, key=lambda c: -c.confidence):
        spellings.setdefault(candidate.title.replace(" ", ""), candidate)
    distinct = spellings.values()
    return sorted(distinct, key=lambda c: -sum(overlap(c.title, o.title) for o in distinct))


def usable(candidates: Iterable[Candidate], body: str) -> list[Candidate]:
    """In order, the candidates that are whole, grounded, and unlike those before them."""
    kept: list[Candidate] = []
    for title, confidence in candidates:
        tidy = title.rstrip(" .")
        if (
            _is_well_formed(tidy)
            and not invented_facts(tidy, body)
            and all(overlap(tidy, other.title) < _MAX_OVERLAP for other in kept)
        ):
            kept.append(Candidate(tidy, confidence))
    return kept


def _is_well_formed(title: str) -> bool:
    words = title.lower().split()
    bigrams = list(pairwise(words))
    return (
        len(words) >= 2
        and len(set(bigrams)) == len(bigrams)
        and not _STUTTER.search(title)
        and "\ufffd" not in title
        and not _DANGLING.search(title)
        and title.count('"') % 2 == 0
        and all(title.count(opening) == title.count(closing) for opening, closing in _PAIRS)
    )


def overlap(first: str, second: str) -> float:
    """The F1 of two titles' sets of words."""
    a, b = set(_WORD.findall(first.lower())), set(_WORD.findall(second.lower()))
    return 2 * len(a & b) / max(1, len(a) + len(b))
