"""Train one part of a model, and save the whole model with that part replaced."""

import logging
import shutil
from dataclasses import replace
from pathlib import Path
from typing import cast

from gistline.model_server.engines import choose_models
from gistline.model_server.manifest import FILE_NAME, FORMAT_VERSION, read_manifest
from gistline.model_server.parts import Part, part_of
from gistline.pipelines.sources.files import Files, file_names
from gistline.training.network import begin, finish, refuse_taken
from gistline.training.points.train import train_thread_part
from gistline.training.run import Run
from gistline.training.titles.checker import train_checker

log = logging.getLogger(__name__)


def train_part(files: Files, out: Path, run: Run) -> None:
    """The rest of the model is that of `run.start`, or else the shipped one's."""
    part, task = cast(Part, run.name), run.recipe.task
    whole = choose_models([task], [run.start] if run.start else [])[task]
    refuse_taken(out)
    if not (out / part / FILE_NAME).exists():
        run = replace(run, start=run.start and part_of(whole, part))
        begin(out / part, run)
        log.info("Reading and preparing %s.", "issues" if task == "titles" else task)
        manifest = (train_checker if task == "titles" else train_thread_part)(
            files, out / part, run
        )
        manifest.data = {"files": file_names(files), **manifest.data}
        finish(manifest, out / part)
    complete(out, whole, part)


def complete(out: Path, whole: Path, part: Part) -> None:
    """Copy the model `whole` around the part that is in `out`."""

    def left_out(folder: str, _: list[str]) -> set[str]:
        return {part, FILE_NAME, "__pycache__"} if Path(folder) == whole else set()

    shutil.copytree(whole, out, ignore=left_out, dirs_exist_ok=True, copy_function=shutil.copyfile)
    manifest = read_manifest(whole)
    manifest.format_version = FORMAT_VERSION
    manifest.write(out)
