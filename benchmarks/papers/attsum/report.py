"""The paper's tables I to III, XII and XIII, its figure 2, and a verdict on each claim."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import fmean

import matplotlib.pyplot as plt

from benchmarks.pages import OURS, THEIRS, save_chart, table
from benchmarks.papers.attsum.systems import (
    ABLATIONS,
    ATTSUM,
    BASELINES,
    PUBLISHED,
    RESEEDED,
    SHARES,
    TestSet,
)
from benchmarks.papers.findings import budgets, differences, error_bars, verdict, with_interval
from benchmarks.papers.runs import Trained
from gistline.training.statistics import compare
from gistline.training.titles.metrics import ROUGES, averaged_bleu, rouge_by_issue

PLOT = "attsum.svg"

_COMPARED = [*BASELINES, "ExtSen", "Lead", PUBLISHED, *ABLATIONS, RESEEDED]
_KEPT_AT_40 = 0.91  # The paper loses 9% of its scores with 40% of its pairs.
_NAMES = {"rouge1": "ROUGE-1", "rouge2": "ROUGE-2", "rougeL": "ROUGE-L"}

# What is claimed, the system that should lead, the other, the score, and whether on long bodies.
_CLAIMS = [
    *(
        (f"AttSum beats {other}", ATTSUM, other, rouge, False)
        for other in (*BASELINES, "ExtSen")
        for rouge in ROUGES
    ),
    ("AttSum is more precise than ExtSen", ATTSUM, "ExtSen", "rouge1_precision", False),
    ("ExtSen has the better recall", "ExtSen", ATTSUM, "rouge1_recall", False),
    *((f"On long bodies AttSum beats {b}", ATTSUM, b, "rouge1", True) for b in BASELINES),
    ("On long bodies ExtSen beats AttSum", "ExtSen", ATTSUM, "rouge1", True),
    ("The transformer decoder beats an LSTM (M1)", ATTSUM, "M1", "rouge1", False),
    ("The transformer decoder beats a GRU (M2)", ATTSUM, "M2", "rouge1", False),
    ("A RoBERTa encoder beats a BERT (M3)", ATTSUM, "M3", "rouge1", False),
    *(("Copying helps (M4)", ATTSUM, "M4", rouge, False) for rouge in ROUGES),
    ("All pairs beat 20% of them", ATTSUM, "AttSum, 20%", "rouge1", False),
]


class _Scored:
    def __init__(self, test: TestSet) -> None:
        self.name, self._titles = test.name, test.titles
        self._references = [issue.title for issue in test.issues]
        self._by_issue = {
            s: rouge_by_issue(own, self._references) for s, own in test.titles.items()
        }
        self._all = sorted(range(len(test.issues)), key=lambda n: -len(test.issues[n].body.split()))
        self.size = len(self._all)

    def having(self, systems: Iterable[str]) -> list[str]:
        return [system for system in systems if system in self._titles]

    def of(self, system: str, score: str, long: bool = False) -> list[float]:
        return [self._by_issue[system][score][n] for n in self._chosen(long)]

    def bleu(self, system: str, long: bool = False) -> float:
        chosen, titles = self._chosen(long), self._titles[system]
        return averaged_bleu([titles[n] for n in chosen], [self._references[n] for n in chosen])

    def _chosen(self, long: bool) -> list[int]:
        return self._all[: math.ceil(self.size / 4)] if long else self._all


def report(tests: list[TestSet], trained: dict[str, Trained], out: Path) -> str:
    scored = [_Scored(test) for test in tests]
    _draw(scored, out / PLOT)
    parts = ["## The paper's claims\n", _claims(scored)]
    for test in scored:
        parts += [
            f"## `{test.name}`, {test.size:,} issues\n",
            _scores(test),
            "The quarter with the longest bodies:\n",
            _long_bodies(test),
            "AttSum's lead over each system in F1, with p of the paired t-test and Cohen's d:\n",
            _tests(test),
        ]
    chart = f"![ROUGE-1 of each system, and by the share of the pairs]({PLOT})\n"
    return "\n".join(
        [*parts, "## Training size\n", chart, _sizes(scored), "## Runs\n", budgets(trained)]
    )


def _claims(tests: list[_Scored]) -> str:
    def cells(gains: Iterable[list[float]]) -> Iterator[str]:
        return (f"{with_interval(own, '+.1f')}: {verdict(own)}" for own in gains)

    rows = []
    for claim, ours, theirs, score, long in _CLAIMS:
        rouge, _, part = score.partition("_")
        gains = (differences(t.of(ours, score, long), t.of(theirs, score, long)) for t in tests)
        rows.append([claim, f"{_NAMES[rouge]} {part or 'F1'}", *cells(gains)])
    margins = (
        differences(
            t.of("AttSum, 40%", "rouge1"), [_KEPT_AT_40 * s for s in t.of(ATTSUM, "rouge1")]
        )
        for t in tests
    )
    rows.append(
        [f"40% of the pairs keep {_KEPT_AT_40:.0%} of the score", "ROUGE-1 F1", *cells(margins)]
    )
    return table(["Claim", "Score", *(f"`{t.name}`" for t in tests)], rows, words=2 + len(tests))


def _scores(test: _Scored) -> str:
    others = [r + part for r in ROUGES for part in ("", "_precision", "_recall")][1:]
    head = ["System", "ROUGE-1 F1 (95%)", "P", "R", "ROUGE-2 F1", "P", "R", "ROUGE-L F1", "P", "R"]
    rows = (
        [
            system,
            with_interval(test.of(system, "rouge1"), ".1f"),
            *(f"{fmean(test.of(system, score)):.1f}" for score in others),
            f"{test.bleu(system):.1f}",
        ]
        for system in test.having([ATTSUM, *_COMPARED])
    )
    return table([*head, "BLEU"], rows)


def _long_bodies(test: _Scored) -> str:
    systems = test.having([ATTSUM, *BASELINES, "ExtSen", "Lead", PUBLISHED])
    rows = [
        [f"{_NAMES[r]} F1", *(f"{fmean(test.of(s, r, True)):.1f}" for s in systems)] for r in ROUGES
    ]
    return table(["", *systems], [*rows, ["BLEU", *(f"{test.bleu(s, True):.1f}" for s in systems)]])


def _tests(test: _Scored) -> str:
    def cell(other: str, score: str, long: bool = False) -> str:
        found = compare(test.of(ATTSUM, score, long), test.of(other, score, long))
        if found["p"] is None or found["cohens_d"] is None:
            return f"{found['difference']:+.1f}"
        return f"{found['difference']:+.1f}; p {found['p']:.1g}; d {found['cohens_d']:.2f}"

    rows = (
        [other, *(cell(other, rouge) for rouge in ROUGES), cell(other, "rouge1", True)]
        for other in test.having(_COMPARED)
    )
    return table(["Over", *_NAMES.values(), "ROUGE-1, long bodies"], rows)


def _sizes(tests: list[_Scored]) -> str:
    def cell(test: _Scored, system: str) -> str:
        scores = [*(fmean(test.of(system, rouge)) for rouge in ROUGES), test.bleu(system)]
        return " / ".join(f"{score:.1f}" for score in scores)

    rows = (
        [f"{share:.0%}", *(cell(test, system) for test in tests)]
        for system, share in SHARES.items()
    )
    return table(["Pairs", *(f"`{t.name}`: ROUGE-1 / 2 / L / BLEU" for t in tests)], rows)


def _draw(tests: list[_Scored], file: Path) -> None:
    figure, rows = plt.subplots(
        len(tests), 2, figsize=(9, 3.2 * len(tests)), layout="tight", squeeze=False
    )
    shares = {ATTSUM: 1.0} | SHARES
    for (bars, curve), test in zip(rows, tests, strict=True):
        systems = test.having([ATTSUM, *_COMPARED])[::-1]
        means, errors = _means_and_errors(test, systems)
        bars.barh(
            systems, means, xerr=errors, color=[OURS if "AttSum" in s else THEIRS for s in systems]
        )
        bars.set_title(f"{test.name}: ROUGE-1 F1", loc="left")
        means, errors = _means_and_errors(test, shares)
        curve.errorbar(
            [100 * s for s in shares.values()], means, errors, color=OURS, marker="o", label=ATTSUM
        )
        curve.axhline(fmean(test.of("Lead", "rouge1")), color=THEIRS, label="Lead")
        curve.set(xlabel="Share of the pairs, %", xticks=range(20, 101, 20))
        curve.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 0.05))
        for panel in (bars, curve):
            panel.spines[["top", "right"]].set_visible(False)
    save_chart(figure, file)


def _means_and_errors(
    test: _Scored, systems: Iterable[str]
) -> tuple[list[float], list[list[float]]]:
    scores = [test.of(system, "rouge1") for system in systems]
    return [fmean(own) for own in scores], error_bars(scores)
