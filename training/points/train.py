"""Train one part of a thread model, and save the whole model with that part replaced."""

import hashlib
import logging
import math
import random
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar, cast

import torch

from model_server.engines import choose_models
from model_server.manifest import FILE_NAME, FORMAT_VERSION, Manifest, read_manifest
from model_server.parts import Part, part_of
from pipelines.sources.files import Files, file_names
from schemas.errors import GistlineError
from training.network import begin, finish, refuse_taken
from training.points.judge import train_judge
from training.points.lessons import (
    JudgeLesson,
    PointLesson,
    judge_lessons,
    point_lessons,
    read_labelled,
)
from training.points.writer import train_writer
from training.run import Run

log = logging.getLogger(__name__)

Lesson = TypeVar("Lesson", PointLesson, JudgeLesson)

_VALIDATED_PER_THREAD = 10


def train_part(files: Files, out: Path, run: Run) -> None:
    """The rest of the model is that of `run.start`, or else the shipped one's."""
    part = cast(Part, run.name)
    whole = choose_models(["threads"], [run.start] if run.start else [])["threads"]
    refuse_taken(out)
    if not (out / part / FILE_NAME).exists():
        run = replace(run, start=run.start and part_of(whole, part))
        begin(out / part, run)
        log.info("Reading and preparing threads.")
        threads = read_labelled(files)
        if part == "writer":
            manifest = learn(point_lessons(threads), train_writer, out / part, run)
        else:
            manifest = learn(judge_lessons(threads), train_judge, out / part, run)
        manifest.data = {"files": file_names(files), **manifest.data}
        finish(manifest, out / part)
    complete(out, whole, part)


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


def complete(out: Path, whole: Path, part: Part) -> None:
    """Copy the model `whole` around the part that is in `out`."""

    def left_out(folder: str, _: list[str]) -> set[str]:
        return {part, FILE_NAME, "__pycache__"} if Path(folder) == whole else set()

    shutil.copytree(whole, out, ignore=left_out, dirs_exist_ok=True, copy_function=shutil.copyfile)
    manifest = read_manifest(whole)
    manifest.format_version = FORMAT_VERSION
    manifest.write(out)
