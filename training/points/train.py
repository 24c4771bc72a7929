"""Train the writer or a judge of a thread model from labelled threads."""

import hashlib
import logging
import math
import random
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import torch

from gistline.model_server.manifest import Manifest
from gistline.pipelines.sources.files import Files
from gistline.schemas.errors import GistlineError
from gistline.training.points.judge import train_judge
from gistline.training.points.lessons import (
    JudgeLesson,
    PointLesson,
    judge_lessons,
    point_lessons,
    read_labelled,
)
from gistline.training.points.writer import train_writer
from gistline.training.run import Run

log = logging.getLogger(__name__)

Lesson = TypeVar("Lesson", PointLesson, JudgeLesson)

_VALIDATED_PER_THREAD = 10


def train_thread_part(files: Files, out: Path, run: Run) -> Manifest:
    threads = read_labelled(files)
    if run.name == "writer":
        return learn(point_lessons(threads), train_writer, out, run)
    return learn(judge_lessons(threads), train_judge, out, run)


def learn(
    lessons: list[Lesson],
    train: Callable[[list[Lesson], list[Lesson], Path, Run, str], Manifest],
    out: Path,
    run: Run,
) -> Manifest:
    """Some whole threads are kept for validation."""
    by_thread: dict[str, list[Lesson]] = {}
    for lesson in lessons:
        by_thread.setdefault(lesson.thread_id, []).append(lesson)
    if len(by_thread) < 2:
        labels = "`point` or `gists`" if train is train_writer else "`labels`, `claims` or `side`"
        raise GistlineError(
            f"Too little to train on: it takes 2 threads whose comments have {labels}, and the "
            f"input has {len(by_thread)}."
        )
    rng, validation = random.Random(run.seed), list[Lesson]()
    wanted = min(run.recipe.validation_pairs, math.ceil(len(lessons) / 10))
    for key in sorted(by_thread, key=lambda key: (len(by_thread[key]) > wanted, rng.random()))[:-1]:
        if len(validation) < wanted:
            own = by_thread.pop(key)
            validation += rng.sample(own, min(len(own), _VALIDATED_PER_THREAD))
    training = [lesson for lesson in lessons if lesson.thread_id in by_thread]
    training = rng.sample(training, len(training))[: run.recipe.max_pairs]
    training = training[: math.ceil(run.share * len(training))]
    log.info("Training on %d examples a pass, validating on %d.", len(training), len(validation))
    torch.manual_seed(run.seed)
    data_hash = hashlib.sha256(repr(training).encode()).hexdigest()
    manifest = train(training, validation, out, run, data_hash)
    manifest.data = {"training_pairs": len(training), "validation_pairs": len(validation)}
    return manifest
