"""The chance that a point can be printed: it is its comment's view, and it stands alone."""

import math
from typing import NamedTuple

from gistline.model_server.judge.questions import Verdict


class _Weights(NamedTuple):
    """A logistic regression on the model-labelled points of held-out training threads."""

    bias: float
    faithful: float
    same: float
    alone: float
    own: float
    """For a draft's likelihood, or a sentence's readability."""


_DRAFT = _Weights(0.56, 0.40, 0.0, 0.42, 4.45)
_SENTENCE = _Weights(-2.88, 0.0, 0.88, 0.66, 1.41)
_SUREST = 0.9  # The judge is seldom surer than this of a point.


def of_draft(likelihood: float, alone: Verdict, against: Verdict | None = None) -> float:
    """Without a verdict against its comment, the best that it can hope for."""
    return _quality(_DRAFT, likelihood, alone, against)


def of_sentence(readability: float, alone: Verdict, against: Verdict | None = None) -> float:
    """Even a reader's own sentence fails if the rest of the comment takes it back."""
    return _quality(_SENTENCE, readability, alone, against)


def _quality(weights: _Weights, own: float, alone: Verdict, against: Verdict | None) -> float:
    if against and against.supports < 0.5:
        return 0.0
    odds = weights.bias + weights.alone * _logit(alone.alone) + weights.own * own
    odds += weights.faithful * _logit(against.faithful if against else _SUREST)
    odds += weights.same * _logit(against.same if against else _SUREST)
    return 1 / (1 + math.exp(-odds))


def _logit(chance: float) -> float:
    return math.log(max(chance, 1e-4) / max(1 - chance, 1e-4))
