"""Decide from both models' showings whether the candidate may go live."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean, median

from pydantic import BaseModel

from gistline.training.refit.examples import Judged
from gistline.training.refit.trial import Showing
from gistline.training.statistics import bootstrap_interval

_SURE_LOSS = 0.03  # Of the live model's score: refused if the bootstrap supports more than this,
_LARGE_LOSS = 0.2  # or if the mean is more than this.
_SURPRISE = 1.15
_MORE_UNGROUNDED = 5.0  # Percentage points that are too many even if they may be chance.
_LESS_TRUSTED = 3.0  # The same.
_VARIETY = 0.85
_SLOWDOWN = 1.5
_SECONDS_OF_NOISE = 2.0


class Check(BaseModel):
    name: str
    passed: bool
    live: float
    candidate: float
    interval: tuple[float, float] | None = None
    """The central 95% of the paired difference."""
    failure: str
    """What it means if it fails."""

    def figures(self) -> str:
        span = " (95% of the change: {:+.2f} to {:+.2f})".format(*self.interval or (0, 0))
        return f"{self.live:.2f} to {self.candidate:.2f}{span if self.interval else ''}"


def run_checks(live: Showing, candidate: Showing, metrics: Sequence[str]) -> list[Check]:
    before, after = (showing.held_out + showing.regression for showing in (live, candidate))
    failed = [sum(answer.has_failed for answer in answers) for answers in (before, after)]
    variety = _variety(live.held_out), _variety(candidate.held_out)
    losses = live.regression_loss, candidate.regression_loss
    seconds = sum(live.seconds), sum(candidate.seconds)
    pace = median(b / a for a, b in zip(live.seconds, candidate.seconds, strict=True))
    is_slow = pace > _SLOWDOWN and seconds[1] - seconds[0] > _SECONDS_OF_NOISE
    return [
        _gain(live.held_out, candidate.held_out, metrics[0]),
        *(_regression(live.regression, candidate.regression, metric) for metric in metrics),
        _check(
            "regression_loss",
            losses[1] <= _SURPRISE * losses[0],
            losses,
            "it finds the regression set much less likely",
        ),
        _grounding(before, after),
        *_truth(before, after),
        _check("failures", failed[1] <= failed[0], failed, "it fails on more requests"),
        _check("variety", variety[1] >= _VARIETY * variety[0], variety, "it repeats itself"),
        _check("seconds", not is_slow, seconds, "it is much slower"),
    ]


def verdict(checks: list[Check]) -> str:
    if failed := [f"{c.failure}, {c.figures()}" for c in checks if not c.passed]:
        return f"Refused: {'; '.join(failed)}."
    return f"It passed every check, and {checks[0].name} rose from {checks[0].figures()}."


def _gain(live: list[Judged], candidate: list[Judged], metric: str) -> Check:
    means, interval = _paired(*([a.scores[metric] for a in own] for own in (live, candidate)))
    return _check(metric, interval[0] > 0, means, f"no sure gain in {metric}", interval)


def _regression(live: list[Judged], candidate: list[Judged], metric: str) -> Check:
    means, interval = _paired(*([a.scores[metric] for a in own] for own in (live, candidate)))
    holds = interval[1] >= -_SURE_LOSS * means[0] and means[1] >= (1 - _LARGE_LOSS) * means[0]
    failure = f"a loss of {metric} on the regression set"
    return _check(f"regression_{metric}", holds, means, failure, interval)


def _grounding(live: list[Judged], candidate: list[Judged]) -> Check:
    means, interval = _paired(*([100 * a.is_ungrounded for a in own] for own in (live, candidate)))
    holds = interval[0] <= 0 and means[1] - means[0] <= _MORE_UNGROUNDED
    return _check("ungrounded", holds, means, "more of what it writes is ungrounded", interval)


def _truth(live: list[Judged], candidate: list[Judged]) -> Iterator[Check]:
    """A refit keeps the checker, so both are graded by the same one."""
    pairs = [(a.trust, b.trust) for a, b in zip(live, candidate, strict=True)]
    if graded := [(100 * a, 100 * b) for a, b in pairs if a is not None and b is not None]:
        means, interval = _paired(*zip(*graded, strict=True))
        holds = interval[1] >= 0 and means[0] - means[1] <= _LESS_TRUSTED
        yield _check("trust", holds, means, "its titles are less often true", interval)


def _variety(answers: list[Judged]) -> float:
    """The percentage of word pairs that differ. The same text twice lowers it, as does a loop."""
    pairs = [pair for answer in answers for pair in pairwise(answer.text.lower().split())]
    return 100 * len(set(pairs)) / max(1, len(pairs))


def _paired(
    live: Sequence[float], candidate: Sequence[float]
) -> tuple[tuple[float, float], tuple[float, float]]:
    differences = [b - a for a, b in zip(live, candidate, strict=True)]
    return (fmean(live), fmean(candidate)), bootstrap_interval(differences)


def _check(
    name: str,
    passed: bool,
    figures: Sequence[float],
    failure: str,
    interval: tuple[float, float] | None = None,
) -> Check:
    live, candidate = (round(figure, 3) for figure in figures)
    span = interval and (round(interval[0], 3), round(interval[1], 3))
    return Check(
        name=name, passed=passed, live=live, candidate=candidate, interval=span, failure=failure
    )
