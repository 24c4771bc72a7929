"""What follows from grades: which title to offer, and what to do with the original.

The limits were chosen on model-labelled titles of held-out training projects.
"""

import math

from gistline.model_server.titles.checking.grades import Grade
from gistline.model_server.titles.checking.problems import title_problems
from gistline.schemas.inference import Advice

PASSES = 0.45
"""The most harm of an alternative, or of an outside writer's title."""

BETTER_THAN_NONE = 0.7
"""The same for the title."""

_SAFE_HARM, _SAFE_TRUST = 0.05, 0.7  # Of a title that may be applied unread.
_VAGUE, _POOR = 0.5, 0.75  # An original's chance to be vague; and to be that, garbled or false.
_SOUND = 0.25  # Below this chance of being poor, the rules on length and wording are overruled.
_CLEARLY_BETTER = 0.25  # A difference of worth.
_OVERLAP = 3.0  # What the words that it can expect to share with a person's title add to its merit.
_SLOPE, _SHIFT = 1.15, -0.4  # The checker is a little too hopeful of a title that it has chosen.
_OF_WORDING = ("too short", "vague", "unrelated to the body")


def trust(grade: Grade) -> float:
    """The calibrated chance that a suggestion is true and specific."""
    odds = math.exp(_SHIFT) * (grade.sound / max(1e-9, 1 - grade.sound)) ** _SLOPE
    return float(round(odds / (1 + odds), 3))


def merit(grade: Grade, confidence: float) -> float:
    """Of a suggestion, which has only the body to rest on."""
    untrue = grade.false + grade.unsupported
    return grade.good + 0.7 * grade.fair - grade.garbled - 1.5 * untrue + _OVERLAP * confidence


def problems_of(original: str | None, body: str, grade: Grade | None) -> list[str]:
    """By the rules alone, if the checker could not read it."""
    problems = title_problems(original, body)
    if grade is None:
        return problems
    chances = {"vague": grade.vague, "garbled": grade.garbled, "unrelated to the body": grade.false}
    if sum(chances.values()) < _SOUND:
        return [problem for problem in problems if problem not in _OF_WORDING]
    if _is_poor(grade) and not set(problems).intersection(_OF_WORDING):
        problems.append(max(chances, key=chances.__getitem__))
    return problems


def advice(problems: list[str], original: Grade | None, offered: Grade | None) -> Advice:
    """A title that the checker could not read, or none, is never advised."""
    if offered is None:
        return "review" if problems else "keep"
    if original is None:
        is_poor, is_better = "missing" in problems, bool(problems)
    else:
        is_poor = _is_poor(original)
        is_better = _worth(offered) - _worth(original) >= _CLEARLY_BETTER
    if is_poor and offered.harm <= _SAFE_HARM and offered.sound >= _SAFE_TRUST:
        return "replace"
    return "review" if problems or is_better else "keep"


def _is_poor(grade: Grade) -> bool:
    return grade.vague >= _VAGUE or grade.vague + grade.garbled + grade.false >= _POOR


def _worth(grade: Grade) -> float:
    """From -1 to 1. A reporter knows more than the body says, so unsupported words count."""
    return grade.good + grade.unsupported + 0.7 * grade.fair - 0.6 * grade.garbled - grade.false
