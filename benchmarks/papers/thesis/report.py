"""The thesis's tables 4.1 to 4.4, a plot, and a verdict on each claim."""

import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean, pstdev

import matplotlib.pyplot as plt
from scipy import stats

from benchmarks.pages import OURS, THEIRS, save_chart, table
from benchmarks.papers.findings import (
    budgets,
    differences,
    error_bars,
    verdict,
    verdict_on,
    with_interval,
)
from benchmarks.papers.runs import Trained
from benchmarks.papers.thesis.scores import RECALL, TITLE, XENT, Scores
from benchmarks.papers.thesis.systems import (
    CENTROID,
    CHANCE,
    MOST_LIKED,
    SEQ2SEQ,
    VARIANTS,
    WITH_LIKES,
    Summaries,
)
from gistline.model_server.sentences import count_words
from gistline.schemas.inference import ThreadComment
from gistline.training.threads.metrics import like_shares

PLOT = "thesis.svg"

_NETWORKS = [*VARIANTS, SEQ2SEQ]
_NAMES = {XENT: "XENT", RECALL: "Weighted recall"}
_GAIN = {XENT: -1, RECALL: 1}

# What is claimed, the system that should lead, and the other.
_CLAIMS = [
    ("Model 1 beats the centroid", "Model 1", CENTROID),
    ("Model 1 beats seq2seq", "Model 1", SEQ2SEQ),
    ("With one comment the headline task helps (1 against 2)", "Model 1", "Model 2"),
    ("With one comment social attention harms (1 against 3)", "Model 1", "Model 3"),
    ("Model 1 beats model 4", "Model 1", "Model 4"),
    ("Model 7 beats the centroid", "Model 7", CENTROID),
    ("Model 7 beats seq2seq", "Model 7", SEQ2SEQ),
    ("With three comments social attention helps (7 against 5)", "Model 7", "Model 5"),
    ("It also does without the headline task (8 against 6)", "Model 8", "Model 6"),
    ("With three comments the headline task helps (7 against 8)", "Model 7", "Model 8"),
    ("Model 7 beats model 6", "Model 7", "Model 6"),
]
# These the thesis does not test, since it hides the likes.
_GIVEN_LIKES = [
    (f"Model {n}{WITH_LIKES}, beats model {n - 2}", f"Model {n}{WITH_LIKES}", f"Model {n - 2}")
    for n in (3, 4, 7, 8)
]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _diversity(comments: list[ThreadComment]) -> float:
    words = [word for comment in comments for word in _words(comment.text)]
    return len(set(words)) / max(1, len(words))


# What the quarter of threads that a model does best on should have more of than the worst.
_TRAITS: dict[str, tuple[Callable[[list[ThreadComment]], float], int]] = {
    "more words": (lambda own: sum(count_words(c.text) for c in own), 1),
    "more comments": (len, 1),
    "a longer most liked comment": (
        lambda own: count_words(max(own, key=lambda c: c.likes).text),
        1,
    ),
    "a lower share of distinct words": (_diversity, -1),
    "more spread in the shares of likes": (
        lambda own: pstdev(like_shares([c.likes for c in own])),
        1,
    ),
}


def report(summaries: Summaries, trained: dict[str, Trained], out: Path) -> str:
    scores = Scores(summaries)
    tests = list(dict.fromkeys(excerpt.test for excerpt in scores.excerpts))
    systems = [name for name in scores.drafts if name != CENTROID]
    _draw(scores, systems, out / PLOT)
    counts = (f"{len(scores.lead(CHANCE, CHANCE, XENT, t))} threads of `{t}`" for t in tests)
    return "\n".join(
        [
            f"The test has {len(scores.excerpts)} excerpts, from {' and '.join(counts)}.\n",
            "## The thesis's claims\n",
            _claims(scores, _CLAIMS),
            _headlines(scores),
            _quarters(scores),
            "The thesis does not test its models with the likes given:\n",
            _claims(scores, _GIVEN_LIKES),
            "## Beside the centroid, at equal length\n",
            f"![Each system's score less the centroid's]({PLOT})\n",
            _beside_centroid(scores, systems, tests),
            "## As written\n",
            _as_written(scores),
            "## Runs\n",
            budgets(trained),
        ]
    )


def _claims(scores: Scores, claims: list[tuple[str, str, str]]) -> str:
    def cells(ours: str, theirs: str) -> Iterator[str]:
        for metric, sign in _GAIN.items():
            lead = scores.lead(ours, theirs, metric)
            yield f"{with_interval(lead, '+.3f')}: {verdict([sign * own for own in lead])}"

    rows = ([claim, *cells(ours, theirs)] for claim, ours, theirs in claims)
    return table(["Claim", *_NAMES.values()], rows, words=3)


def _headlines(scores: Scores) -> str:
    rows = []
    for number in (1, 7):
        ours, theirs = (scores.as_written(f"Model {n}", TITLE) for n in (number, number + 1))
        if gains := differences(ours, theirs):
            claim = f"The headline task keeps to the headline ({number} against {number + 1})"
            rows.append([claim, f"{with_interval(gains, '+.3f')}: {verdict(gains)}"])
    return table(["Claim", "Title ROUGE, as written"], rows, words=2) if rows else ""


def _quarters(scores: Scores) -> str:
    """One excerpt a thread, ranked by XENT less its least possible value, the likes' entropy."""
    chosen = {(e.test, e.stored.id): n for n, e in enumerate(scores.excerpts)}.values()
    threads = {n: list(scores.excerpts[n].stored.thread.comments) for n in chosen}
    floors = {n: stats.entropy(like_shares([c.likes for c in own])) for n, own in threads.items()}
    size = math.ceil(len(threads) / 4)

    def cell(system: str, trait: Callable[[list[ThreadComment]], float], sign: int) -> str:
        xent = scores.by_excerpt(system, XENT)
        ranked = sorted(threads, key=lambda n: (xent[n] or 0) - floors[n])
        best, worst = (
            [trait(threads[n]) for n in part] for part in (ranked[:size], ranked[-size:])
        )
        ends = stats.ttest_ind(best, worst, equal_var=False).confidence_interval()
        found = verdict_on(*sorted(sign * end for end in ends))
        return f"{fmean(best):.3g} against {fmean(worst):.3g}: {found}"

    systems = ["Model 1", "Model 7"]
    rows = ([name, *(cell(s, *trait) for s in systems)] for name, trait in _TRAITS.items())
    return table(["Claim: against its worst quarter, a model's best has", *systems], rows, words=3)


def _beside_centroid(scores: Scores, systems: list[str], tests: list[str]) -> str:
    columns = [(test, metric) for test in tests for metric in _NAMES]
    rows = (
        [system, *(with_interval(scores.lead(system, CENTROID, m, t), "+.3f") for t, m in columns)]
        for system in systems
    )
    return table(["Less the centroid's", *(f"`{t}`: {_NAMES[m]}" for t, m in columns)], rows)


def _as_written(scores: Scores) -> str:
    head = ["System", "Words", *_NAMES.values(), "Title ROUGE", "Distinct", "Whole"]
    rows = []
    for system in _NETWORKS:
        texts = scores.texts(system, headline=True)
        found = (scores.as_written(system, metric) for metric in (XENT, RECALL, TITLE))
        rows.append(
            [
                system,
                f"{fmean(map(count_words, texts)):.0f}",
                *(with_interval(own) if own else "" for own in found),
                f"{_distinct(scores, system):.0%}",
                f"{_whole(scores, system):.0%}",
            ]
        )
    return table(head, rows)


def _distinct(scores: Scores, system: str) -> float:
    """The share of threads whose written comments are those of no other thread."""
    texts = zip(scores.excerpts, scores.texts(system, headline=False), strict=True)
    by_thread = list({(e.test, e.stored.id): text for e, text in texts}.values())
    return fmean(bool(text) and by_thread.count(text) == 1 for text in by_thread)


def _whole(scores: Scores, system: str) -> float:
    """The share of written comments that are whole sentences of one comment, word for word."""
    found = []
    for excerpt, draft in zip(scores.excerpts, scores.drafts[system], strict=True):
        runs = set()
        for comment in excerpt.stored.thread.comments:
            own = re.split(r"(?<=[.!?]) ", comment.text)
            spans = ((a, b) for a in range(len(own)) for b in range(a + 1, len(own) + 1))
            runs |= {tuple(_words(" ".join(own[a:b]))) for a, b in spans}
        found += [tuple(_words(text)) in runs for text in draft.comments] or [False]
    return fmean(found)


def _draw(scores: Scores, systems: list[str], file: Path) -> None:
    figure, panels = plt.subplots(1, 2, figsize=(9, 4.5), layout="tight", sharey=True)
    systems = systems[::-1]
    colours = [THEIRS if name in (SEQ2SEQ, CHANCE, MOST_LIKED) else OURS for name in systems]
    for panel, (metric, name) in zip(panels, _NAMES.items(), strict=True):
        leads = [scores.lead(system, CENTROID, metric) for system in systems]
        panel.barh(systems, list(map(fmean, leads)), xerr=error_bars(leads), color=colours)
        panel.axvline(0, color="black", linewidth=0.8)
        better = "higher" if _GAIN[metric] > 0 else "lower"
        panel.set_title(f"{name}, {better} is better", loc="left")
        panel.spines[["top", "right"]].set_visible(False)
    save_chart(figure, file)
