"""Judge the titles that beam search proposes."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from gistline.model_server.titles.checking.grounding import invented_facts, spelled_as_in

_MAX_OVERLAP = 0.85
_WORD = re.compile(r"\w+")
_DANGLING = re.compile(
    r"(?:(?<!\S)(?:an?|the|and|or|but|of|with|to|for|from|when|while|if|because|than"
    r"|that|which|i\.e|e\.g)|[,:(\[=]| [-/&])$"
)
_OPENING_QUOTE = re.compile(r"(?<![\w)\]>&<])'(?!(?:static|[a-z])\b)(?=\S)")  # Not a lifetime.
_STUTTER = re.compile(r"(?<!\S)(?:(\S+) \1|(\w{8,}) \S+ \2)(?!\S)", re.I)
_PAIRS = (("(", ")"), ("[", "]"), ("{", "}"), ("“", "”"), ("（", "）"))


class Brief(NamedTuple):
    """What a proposer is given."""

    text: str
    salience: Mapping[str, float] | None
    """The log-odds that each of its words is in the title, if the model has a ranker."""


class Candidate(NamedTuple):
    title: str
    confidence: float
    likelihood: float | None = None
    """The writer's mean log-probability of its tokens. None for words that it did not write."""

    @staticmethod
    def scored(title: str, mean_log_probability: float) -> "Candidate":
        return Candidate(
            title, round(math.exp(min(0, mean_log_probability)), 3), mean_log_probability
        )


def usable(candidates: Iterable[Candidate], body: str) -> Iterator[Candidate]:
    """In order, the candidates that are whole, grounded, and unlike those before them."""
    kept: list[Candidate] = []
    for candidate in candidates:
        tidy = spelled_as_in(body, candidate.title.rstrip(" ."))
        if (
            _is_well_formed(tidy)
            and not invented_facts(tidy, body)
            and all(overlap(tidy, other.title) < _MAX_OVERLAP for other in kept)
        ):
            kept.append(candidate._replace(title=tidy))
            yield kept[-1]


def is_whole(title: str) -> bool:
    """Whether it ends neither on a word that needs a sequel nor inside brackets or quotes."""
    openings = [found.end() for found in _OPENING_QUOTE.finditer(title)]
    return (
        not _DANGLING.search(title)
        and title.count('"') % 2 == 0
        and all("'" in title[place:] for place in openings[:1])
        and all(title.count(opening) == title.count(closing) for opening, closing in _PAIRS)
    )


def repeats_itself(title: str) -> bool:
    bigrams = list(pairwise(word.strip(",.;:!?") for word in title.lower().split()))
    return len(set(bigrams)) < len(bigrams) or bool(_STUTTER.search(title))


def _is_well_formed(title: str) -> bool:
    return (
        len(title.split()) >= 2
        and "\ufffd" not in title
        and is_whole(title)
        and not repeats_itself(title)
    )


def overlap(first: str, second: str) -> float:
    """The F1 of two titles' sets of words."""
    a, b = set(_WORD.findall(first.lower())), set(_WORD.findall(second.lower()))
    return 2 * len(a & b) / max(1, len(a) + len(b))
