"""Score thread models, and compare each with the first."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from gistline.model_server.engines import choose_models
from gistline.model_server.manifest import read_manifest
from gistline.model_server.sentences import count_words, first_words
from gistline.model_server.threads.summarizer import Summarized, Summarizer
from gistline.pipelines.sources.locations import InputFile
from gistline.schemas.errors import GistlineError
from gistline.schemas.inference import INTERFACE, Method, Strictness, ThreadRequest
from gistline.training.statistics import compare, rounded_interval
from gistline.training.threads.metrics import ROUGES, score_summary
from gistline.training.threads.reading import StoredThread, read_threads
from gistline.training.threads.sides import side_scores

log = logging.getLogger(__name__)

Scores = dict[str, Any]

_THREADS_PER_MESSAGE = 20


@dataclass(frozen=True)
class Trial:
    """What every model is asked."""

    max_words: int
    method: Method | None = None
    hide_likes: bool = False
    screen: Strictness = "standard"


class _System(NamedTuple):
    label: str
    answers: list[Summarized]

    def served(self) -> list[str]:
        return [answer.reply.summary or "" for answer in self.answers]

    def unchecked(self) -> list[str]:
        return [answer.unchecked or "" for answer in self.answers]

    def has_drafts(self) -> bool:
        return any(answer.unchecked is not None for answer in self.answers)


def evaluate_threads(
    files: list[InputFile], models: list[Path], trial: Trial, save: Path | None = None
) -> list[Scores]:
    """One row for each model. A thread without a summary is scored as an empty one."""
    for folder in models:
        choose_models(["threads"], [folder])
    threads = read_threads(files)
    if not threads:
        raise GistlineError("No thread in the input has a comment.")
    if save:
        save.open("a").close()  # A path that cannot be written fails before the slow part.
    systems = [_answers(folder, threads, trial) for folder in models]
    if save:
        _save(save, threads, systems)

    rows = [_row(system, threads, trial.max_words) for system in systems]
    first = systems[0]
    for row, system in zip(rows[1:], systems[1:], strict=True):
        row |= _comparison(first.served(), system.served(), threads, trial.max_words)
        if first.has_drafts() and system.has_drafts():
            drafts = first.unchecked(), system.unchecked()
            row["unchecked"] |= _comparison(*drafts, threads, trial.max_words)
    return rows


def _answers(folder: Path, threads: list[StoredThread], trial: Trial) -> _System:
    summarizer, label = Summarizer(folder), read_manifest(folder).label(folder)
    answers = []
    for _, thread, _ in threads:
        hidden = {"likes": 0} if trial.hide_likes else {}
        request = ThreadRequest(
            title=thread.title,
            description=thread.description,
            comments=[comment.model_copy(update=hidden) for comment in thread.comments],
            max_words=trial.max_words,
            method=trial.method,
            screen=trial.screen,
            interface=INTERFACE,
        )
        answers.append(summarizer.summarize_with_draft(request))
        if len(answers) % _THREADS_PER_MESSAGE == 0:
            log.info("%s: %d of %d threads summarized.", label, len(answers), len(threads))
    return _System(label, answers)


def _row(system: _System, threads: list[StoredThread], max_words: int) -> Scores:
    replies = [answer.reply for answer in system.answers]
    row = {
        "model": system.label,
        "threads": len(threads),
        "with_references": sum(bool(thread.notes.references) for thread in threads),
        "skipped": sum(not reply.summary for reply in replies),
        "abstractive": sum(reply.method == "abstractive" for reply in replies),
        "points": sum(reply.method == "points" for reply in replies),
        "with_minority": sum(any(v.minority for v in reply.viewpoints) for reply in replies),
        **_means(system.served(), threads, max_words),
    }
    if sides := side_scores(threads, replies):
        row["sides"] = sides
    if system.has_drafts():
        row["unchecked"] = _means(system.unchecked(), threads, max_words)
    return row


def _means(summaries: list[str], threads: list[StoredThread], max_words: int) -> Scores:
    scores = _by_metric(summaries, threads, [max_words] * len(threads))
    return {
        "words": round(fmean(min(max_words, count_words(summary)) for summary in summaries), 1),
        **{name: round(fmean(values), _digits(name)) for name, values in scores.items()},
        "intervals": {name: rounded_interval(v, _digits(name)) for name, v in scores.items()},
    }


def _comparison(
    ours: list[str], theirs: list[str], threads: list[StoredThread], max_words: int
) -> Scores:
    """Within the word limit, and again with each pair cut to the length of the shorter."""
    pairs = zip(ours, theirs, strict=True)
    limits = {
        "first_model_leads_by": [max_words] * len(threads),
        "at_equal_length_by": [min(max_words, *map(count_words, pair)) for pair in pairs],
    }
    comparison = {}
    for key, limit in limits.items():
        a, b = (_by_metric(summaries, threads, limit) for summaries in (ours, theirs))
        comparison[key] = {name: compare(a[name], b[name], _digits(name)) for name in a}
    return comparison


def _by_metric(
    summaries: list[str], threads: list[StoredThread], limits: Sequence[int]
) -> dict[str, list[float]]:
    scores: dict[str, list[float]] = {}
    for summary, thread, limit in zip(summaries, threads, limits, strict=True):
        for name, score in score_summary(first_words(summary, limit), thread).items():
            scores.setdefault(name, []).append(score)
    return scores


def _digits(metric: str) -> int:
    return 2 if metric in ROUGES else 3


def _save(path: Path, threads: list[StoredThread], systems: list[_System]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for number, stored in enumerate(threads):
            line = {"thread_id": stored.id, "title": stored.thread.title}
            for label, answers in systems:
                line[label] = answers[number].reply.summary
                if answers[number].unchecked is not None:
                    line[f"{label} unchecked"] = answers[number].unchecked
            print(json.dumps(line, ensure_ascii=False), file=file)
