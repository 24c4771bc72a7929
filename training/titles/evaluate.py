"""Score titles against those that people wrote, and compare each system with the first."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from gistline.model_server.titles.checking.grounding import invented_facts
from gistline.model_server.titles.checking.problems import title_problems
from gistline.pipelines.sources.locations import InputFile
from gistline.schemas.errors import GistlineError
from gistline.schemas.inference import Quality
from gistline.training.folds import fold_of
from gistline.training.statistics import compare, rounded_interval
from gistline.training.titles.issues import TitledIssue, read_titled_issues
from gistline.training.titles.metrics import ROUGES, averaged_bleu, rouge_by_issue
from gistline.training.titles.systems import (
    Answers,
    model_answers,
    require_title_models,
    stored_answers,
)

Scores = dict[str, Any]


def evaluate_titles(
    files: list[InputFile],
    models: list[Path],
    fields: Sequence[str] = (),
    save: Path | None = None,
    quality: Quality = "balanced",
) -> list[Scores]:
    """One row for each model, then for each field of stored titles. No title scores 0."""
    for folder in models:
        require_title_models(folder)
    issues = read_titled_issues(files, fields)
    if not issues:
        raise GistlineError("No issue in the input has a title to compare with.")
    stored = [stored_answers(field, issues) for field in fields]
    if save:
        save.open("a").close()  # A path that cannot be written fails before the slow part.
    systems = [model_answers(folder, issues, quality) for folder in models] + stored
    if save:
        _save(save, issues, systems)

    poor = sum(bool(title_problems(issue.title, issue.body)) for issue in issues)
    references = [issue.title for issue in issues]
    scores = [rouge_by_issue(_titles(system), references) for system in systems]
    rows = [
        _row(system, by_issue, issues) | {"poor_originals": poor}
        for system, by_issue in zip(systems, scores, strict=True)
    ]
    for row, by_issue in zip(rows[1:], scores[1:], strict=True):
        row["first_model_leads_by"] = {
            name: compare(scores[0][name], by_issue[name]) for name in by_issue
        }
    return rows


def _row(system: Answers, by_issue: dict[str, list[float]], issues: list[TitledIssue]) -> Scores:
    titles, references = _titles(system), [issue.title for issue in issues]
    everything = range(len(issues))

    def means(chosen: Sequence[int]) -> Scores:
        bleu = averaged_bleu([titles[n] for n in chosen], [references[n] for n in chosen])
        scores = {name: fmean(values[n] for n in chosen) for name, values in by_issue.items()}
        return {"issues": len(chosen)} | _rounded(scores | {"bleu": bleu})

    longest = sorted(everything, key=lambda n: -len(issues[n].body.split()))
    confident = sorted(everything, key=lambda n: -(system.replies[n].confidence or 0))
    row = {
        "model": system.label,
        **means(everything),
        "skipped": titles.count(""),
        "extracted": sum(bool(reply.title and reply.reason) for reply in system.replies),
        "with_invented_facts": sum(
            bool(invented_facts(title, issue.body))
            for title, issue in zip(titles, issues, strict=True)
        ),
        "intervals": {name: rounded_interval(by_issue[name]) for name in ROUGES},
        "longest_quarter": means(longest[: math.ceil(len(issues) / 4)]),
    }
    if any(reply.confidence for reply in system.replies):
        row["confident_half"] = means(confident[: math.ceil(len(issues) / 2)])
    if trusts := [reply.trust for reply in system.replies if reply.trust is not None]:
        row["trust"] = round(fmean(trusts), 3)
        row["advice"] = dict(Counter(reply.advice for reply in system.replies))
    if system.folds:
        folds = [fold_of(issue.body, system.folds) for issue in issues]
        row["folds"] = {
            fold: means([n for n in everything if folds[n] == fold]) for fold in sorted(set(folds))
        }
    return row


def _save(path: Path, issues: list[TitledIssue], systems: list[Answers]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for number, issue in enumerate(issues):
            line = {"id": issue.id, "title": issue.title, "body": issue.body}
            line |= {system.label: system.replies[number].title or "" for system in systems}
            print(json.dumps(line, ensure_ascii=False), file=file)


def _titles(system: Answers) -> list[str]:
    return [reply.title or "" for reply in system.replies]


def _rounded(scores: dict[str, float]) -> Scores:
    return {name: round(value, 2) for name, value in scores.items()}
