"""Order the titles that beam search proposes."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from gistline.model_server.titles.proposing.candidates import Candidate, overlap
from gistline.model_server.titles.ranking.word_features import words_of

_TITLE_WORDS = 9  # In a title that a person wrote, on average.
_FLUENCY = 0.06
_QUOTED_LIKELIHOOD = 0.8


def by_agreement(candidates: list[Candidate]) -> list[Candidate]:
    """The candidates, those first that share most words with the others."""
    distinct = _distinct(candidates)
    return sorted(distinct, key=lambda c: -sum(overlap(c.title, o.title) for o in distinct))


def by_expected_overlap(
    candidates: list[Candidate], salience: Mapping[str, float], quoted: Sequence[str] = ()
) -> list[Candidate]:
    """The candidates, by the ROUGE-1 F1 that each can expect, which becomes its confidence.

    Between two that can expect about the same, the network's own score decides. `quoted`
    sentences of the body compete too, as if a little less likely than its worst candidate.
    """
    if not (distinct := _distinct(candidates)):
        return []
    votes = Counter(word for c in distinct for word in set(words_of(c.title)))
    quotes = [Candidate(title, distinct[-1].confidence * _QUOTED_LIKELIHOOD) for title in quoted]
    scored = []
    for candidate in distinct + quotes:
        words = words_of(candidate.title)
        chances = (_chance(salience.get(w), max(votes[w], 0.5) / len(distinct)) for w in set(words))
        expected = 2 * math.fsum(chances) / (len(words) + _TITLE_WORDS)
        merit = expected + _FLUENCY * math.log(max(candidate.confidence, 1e-3))
        scored.append((merit, candidate._replace(confidence=round(min(1, expected), 3))))
    return [
        candidate
        for _, candidate in sorted(scored, key=lambda own: (own[0], own[1].title), reverse=True)
    ]


def _chance(salience: float | None, vote: float) -> float:
    """That a word is in the true title, given the share of the candidates that have it.

    The numbers are a logistic regression on issues that neither network was trained on.
    """
    if salience is None:  # The word is not in the body.
        odds = -2.05 + 0.34 * math.log(vote)
    else:
        odds = -0.15 + 0.62 * salience + 0.21 * math.log(vote)
    return 1 / (1 + math.exp(-odds))


def _distinct(candidates: list[Candidate]) -> list[Candidate]:
    """Of two that differ only in spaces the likelier stays: the other fused two words."""
    spellings: dict[str, Candidate] = {}
    for candidate in sorted(candidates, key=lambda c: -c.confidence):
        spellings.setdefault(candidate.title.replace(" ", ""), candidate)
    return list(spellings.values())
