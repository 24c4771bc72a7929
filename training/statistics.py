"""Whether a difference between two systems is more than chance, and how large it is."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev, variance
from typing import Any

import mpmath
import numpy as np

_RESAMPLES = 2_000


def compare(ours: Sequence[float], theirs: Sequence[float], digits: int = 2) -> dict[str, Any]:
    """By how much `ours` leads, on the same examples."""
    differences = [a - b for a, b in zip(ours, theirs, strict=True)]
    test, d = paired_t_test(differences), cohens_d(ours, theirs)
    return {
        "difference": round(fmean(differences), digits),
        "interval": rounded_interval(differences, digits),
        "t": None if test is None else round(test[0], 2),
        "p": None if test is None else float(f"{test[1]:.2g}"),
        "cohens_d": None if d is None else round(d, 2),
        "effect": None if d is None else effect_size(d),
    }


def rounded_interval(values: Sequence[float], digits: int = 2) -> list[float]:
    return [round(end, digits) for end in bootstrap_interval(values)]


def bootstrap_interval(values: Sequence[float]) -> tuple[float, float]:
    """The central 95% of the means of resampled `values`. It is seeded."""
    rng, sample = np.random.default_rng(0), np.asarray(values)
    means = [rng.choice(sample, len(sample)).mean() for _ in range(_RESAMPLES)]
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)


def paired_t_test(differences: Sequence[float]) -> tuple[float, float] | None:
    """The t statistic and its two-sided p-value. None if the differences do not vary."""
    if len(set(differences)) < 2:
        return None
    t = fmean(differences) / (stdev(differences) / math.sqrt(len(differences)))
    freedom = len(differences) - 1
    tails = mpmath.betainc(freedom / 2, 0.5, 0, freedom / (freedom + t * t), regularized=True)
    return t, float(tails)


def cohens_d(first: Sequence[float], second: Sequence[float]) -> float | None:
    """How far apart the means of two samples of one size are, in pooled standard deviations."""
    if len(set(first)) < 2 and len(set(second)) < 2:
        return None
    return (fmean(first) - fmean(second)) / math.sqrt((variance(first) + variance(second)) / 2)


def effect_size(d: float) -> str:
    """AttSum's name for the size of a Cohen's d."""
    names = {0.2: "negligible", 0.4: "small", 0.8: "moderate"}
    return next((name for limit, name in names.items() if abs(d) < limit), "large")
