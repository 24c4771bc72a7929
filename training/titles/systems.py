"""Get the titles that are to be scored: from a model, from the models of folds, or from a file."""

import logging
from pathlib import Path
from typing import NamedTuple

from gistline.model_server.engines import Engine, choose_models
from gistline.model_server.manifest import read_manifest
from gistline.schemas.errors import UsageError
from gistline.schemas.inference import Quality, TitleReply, TitleRequest
from gistline.training.folds import fold_folders, fold_of
from gistline.training.titles.issues import TitledIssue
from gistline.training.titles.oracle import best_sentence

log = logging.getLogger(__name__)

_ISSUES_PER_CALL = 128


class Answers(NamedTuple):
    """One system's reply to each issue."""

    label: str
    replies: list[TitleReply]
    folds: int | None = None


def require_title_models(folder: Path) -> None:
    for model in fold_folders(folder) or [folder]:
        choose_models(["titles"], [model])


def model_answers(
    folder: Path, issues: list[TitledIssue], quality: Quality = "balanced"
) -> Answers:
    """In a folder of folds, each issue goes to the model that was trained without it."""
    models = fold_folders(folder)
    if not models:
        return Answers(read_manifest(folder).label(folder), _replies(folder, issues, quality))
    folds = [fold_of(issue.body, len(models)) for issue in issues]
    replies = {
        fold: iter(
            _replies(model, [i for i, f in zip(issues, folds, strict=True) if f == fold], quality)
        )
        for fold, model in enumerate(models, 1)
    }
    label = f"{read_manifest(models[0]).name} in {len(models)} folds"
    return Answers(label, [next(replies[fold]) for fold in folds], len(models))


def stored_answers(field: str, issues: list[TitledIssue]) -> Answers:
    titles = [issue.stored.get(field) for issue in issues]
    if not any(titles):
        raise UsageError(f"No issue in the input has text in a field named {field!r}.")
    return Answers(field, [TitleReply(title=title) for title in titles])


def _replies(folder: Path, issues: list[TitledIssue], quality: Quality) -> list[TitleReply]:
    if read_manifest(folder).design.method == "oracle":
        return [TitleReply(title=best_sentence(issue.body, issue.title)) for issue in issues]
    engine = Engine(folder)
    requests = [
        TitleRequest(body=i.body, quality=quality, title=i.title).model_dump_json().encode()
        for i in issues
    ]
    replies: list[TitleReply] = []
    for start in range(0, len(requests), _ISSUES_PER_CALL):
        answers = engine.answer(requests[start : start + _ISSUES_PER_CALL])
        replies += map(TitleReply.model_validate_json, answers)
        log.info("%s: %d of %d titles written.", engine.label, len(replies), len(issues))
    if failures := [reply.reason for reply in replies if reply.status == "failed"]:
        log.warning("%d issues failed and score 0. The first: %s", len(failures), failures[0])
    return replies
