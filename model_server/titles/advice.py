"""What follows from grades: which title to offer, and what to do with the original.

The limits were chosen on model-labelled titles of held-out training projects.
"""

from model_server.titles.grades import Grade
from model_server.titles.problems import title_problems
from schemas.inference import Advice

_MOST_HARM = 0.6
_SAFE_HARM, _SAFE_TRUST = 0.12, 0.75  # Of a title that may be applied unread.
_POOR = 0.6  # The chance that an original is vague, garbled or false.
_SOUND = 0.25  # Below this chance, the rules on length and wording are overruled.
_CLEARLY_BETTER = 0.25  # A difference of worth.
_OVERLAP = 1.0  # What the words that it can expect to share with a person's title add to its merit.
_OF_WORDING = ("too short", "vague", "unrelated to the body")


def passes(grade: Grade) -> bool:
    return grade.harm < _MOST_HARM


def merit(grade: Grade, confidence: float) -> float:
    """Of a written title."""
    return _worth(grade) - 2 * grade.unsupported + _OVERLAP * confidence


def problems_of(original: str | None, body: str, grade: Grade | None) -> list[str]:
    """By the rules alone, if the checker could not read it."""
    problems = title_problems(original, body)
    if grade is None:
        return problems
    chances = {"vague": grade.vague, "garbled": grade.garbled, "unrelated to the body": grade.false}
    if (poor := sum(chances.values())) < _SOUND:
        return [problem for problem in problems if problem not in _OF_WORDING]
    if poor >= _POOR and not set(problems).intersection(_OF_WORDING):
        problems.append(max(chances, key=chances.__getitem__))
    return problems


def advice(problems: list[str], original: Grade | None, offered: Grade | None) -> Advice:
    """A title that the checker could not read, or none, is never advised."""
    if offered is None:
        return "review" if problems else "keep"
    if original is None:
        is_poor, is_better = "missing" in problems, bool(problems)
    else:
        is_poor = bool(problems) and original.vague + original.garbled + original.false >= _POOR
        is_better = _worth(offered) - _worth(original) >= _CLEARLY_BETTER
    if is_poor and offered.harm <= _SAFE_HARM and offered.trust >= _SAFE_TRUST:
        return "replace"
    return "review" if problems or is_better else "keep"


def _worth(grade: Grade) -> float:
    """From -1 to 1. A reporter knows more than the body says, so unsupported words count."""
    return grade.good + grade.unsupported + 0.7 * grade.fair - 0.6 * grade.garbled - grade.false
