"""Show a difference between two systems, and say what it means for a claim."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from benchmarks.pages import table
from benchmarks.papers.runs import Trained
from gistline.training.statistics import bootstrap_interval


def differences(ours: Sequence[float], theirs: Sequence[float]) -> list[float]:
    return [a - b for a, b in zip(ours, theirs, strict=True)]


def with_interval(values: Sequence[float], form: str = ".2f") -> str:
    low, high = bootstrap_interval(values)
    ends = form.removeprefix("+")
    return f"{fmean(values):{form}} ({low:{ends}} to {high:{ends}})"


def error_bars(samples: Sequence[Sequence[float]]) -> list[list[float]]:
    """How far each interval reaches below its mean, and above."""
    reaches = ([abs(end - fmean(own)) for end in bootstrap_interval(own)] for own in samples)
    return [list(side) for side in zip(*reaches, strict=True)]


def verdict(gains: Sequence[float]) -> str:
    """On a claim that the gains are above zero."""
    return verdict_on(*bootstrap_interval(gains))


def verdict_on(low: float, high: float) -> str:
    return "**held**" if low > 0 else "**did not hold**" if high < 0 else "within noise"


def budgets(systems: Mapping[str, Trained]) -> str:
    rows = []
    for name, (manifest, _) in systems.items():
        run = manifest.training
        where = f"{run['threads']} core" + "s" * (run["threads"] > 1)
        rows.append(
            [
                name,
                f"`{manifest.recipe}`",
                where if run["device"] == "cpu" else "GPU",
                f"{manifest.data['training_pairs']:,}",
                f"{run['pairs_seen']:,}",
                run["minutes"],
            ]
        )
    return table(["System", "Recipe", "On", "Examples", "Seen", "Minutes"], rows, words=3)
