"""Whether a difference between two systems is more than chance, and how large it is."""

import math
from collections.abc import Sequence
from statistics import fmean, variance
from typing import Any

import numpy as np
from scipy import stats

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
    if len(set(values)) < 2:
        return fmean(values), fmean(values)
    low, high = stats.bootstrap(
        [values], np.mean, n_resamples=_RESAMPLES, batch=100, method="percentile", rng=0
    ).confidence_interval
    return float(low), float(high)


def paired_t_test(differences: Sequence[float]) -> tuple[float, float] | None:
    """The t statistic and its two-sided p-value. None if the differences do not vary."""
    if len(set(differences)) < 2:
        return None
    test = stats.ttest_1samp(differences, 0)
    return float(test.statistic), float(test.pvalue)


def cohens_d(first: Sequence[float], second: Sequence[float]) -> float | None:
    """How far apart the means of two samples of one size are, in pooled standard deviations."""
    if len(set(first)) < 2 and len(set(second)) < 2:
        return None
    return (fmean(first) - fmean(second)) / math.sqrt((variance(first) + variance(second)) / 2)


def effect_size(d: float) -> str:
    """AttSum's name for the size of a Cohen's d."""
    names = {0.2: "negligible", 0.4: "small", 0.8: "moderate"}
    return next((name for limit, name in names.items() if abs(d) < limit), "large")
