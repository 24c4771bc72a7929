"""The chance that a point can be printed: that it is true to its comment and stands alone."""

import math

from model_server.judge.questions import Verdict

# A logistic regression on the model-labelled drafts of held-out training threads.
_BIAS, _PER_FAITHFUL, _PER_ALONE, _PER_LIKELIHOOD = -0.27, 0.42, 0.34, 3.86
_SUREST = 0.95  # The judge is seldom surer than this that a draft is faithful.
_RARER = 1.1  # In log odds: fewer real sentences stand alone than in the lessons.
_AS_TYPED = 0.8  # A reader's sentence is more often a side remark, and keeps its slips.
_WELL_READ = (
    0.5  # By the rules of `readability`, which catch what the judge has seen too little of.
)


def of_draft(likelihood: float, alone: Verdict, against: Verdict | None = None) -> float:
    """Without a verdict against its comment, the best that it can hope for."""
    if against and against.supports < 0.5:
        return 0.0
    odds = _PER_FAITHFUL * _logit(against.faithful if against else _SUREST)
    odds += _BIAS + _PER_ALONE * _logit(alone.alone) + _PER_LIKELIHOOD * likelihood
    return _chance(odds)


def of_sentence(readability: float, alone: Verdict, against: Verdict | None = None) -> float:
    """A reader's own sentence fails if the rest of the comment takes it back."""
    by_rules = math.sqrt(min(1.0, readability / _WELL_READ))
    return (
        _AS_TYPED
        * _chance(_logit(alone.alone) - _RARER) ** 2
        * by_rules
        * (against.supports if against else 1)
    )


def _chance(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))


def _logit(chance: float) -> float:
    return math.log(max(chance, 1e-6) / max(1 - chance, 1e-6))
