"""Train an experiment's systems one by one, keeping all that is done for the next start."""

import argparse
import json
import logging
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, get_args

from filelock import FileLock, Timeout

from benchmarks.pages import put_between_marks
from gistline.model_server.manifest import FILE_NAME, Manifest, read_manifest
from gistline.pipelines.sources.locations import InputFile, find_files
from gistline.schemas.errors import GistlineError, UsageError
from gistline.schemas.inference import Task
from gistline.training.memory import keep_freed_memory
from gistline.training.network import begin, finish
from gistline.training.recipes import Size, find_recipe, sized_name
from gistline.training.run import Run

log = logging.getLogger(__name__)

Texts = dict[str, Any]
"""What one system wrote for each test, as JSON holds it."""


class Trained(NamedTuple):
    manifest: Manifest
    texts: Texts


class Experiment(NamedTuple):
    training: list[InputFile]
    tests: dict[str, list[InputFile]]
    out: Path
    size: Size = "small"
    max_pairs: int | None = None
    epochs: int | None = None

    def run_of(self, task: Task, name: str, *, seed: int = 0, share: float = 1.0) -> Run:
        recipe = find_recipe(task, name := sized_name(name, self.size))
        assert recipe.schedule is not None
        schedule = recipe.schedule.with_epochs(self.epochs)
        recipe = replace(recipe, schedule=schedule, max_pairs=self.max_pairs or recipe.max_pairs)
        return Run(name, recipe, seed=seed, share=share)

    def claim_folder(self) -> None:
        """Results of other data or settings must not end up in one table with these."""
        tests = {name: [file.size for file in files] for name, files in self.tests.items()}
        inputs = [[file.size for file in self.training], tests]
        settings = json.dumps([inputs, self.size, self.max_pairs, self.epochs])
        self.out.mkdir(parents=True, exist_ok=True)
        with FileLock(self.out / "settings.lock"):
            if not (file := self.out / "settings.json").exists():
                _write_whole(file, settings)
        if file.read_text() != settings:
            raise UsageError(
                f"{self.out} holds an experiment with other files or options. Repeat its command "
                "to resume it, or choose another --out."
            )

    def work_off(
        self,
        runs: Mapping[str, Run],
        train: Callable[[Path, Run], Manifest],
        write: Callable[[Path], Texts],
    ) -> dict[str, Trained]:
        """Processes that share a folder each take the next free run, and then wait for the rest."""

        def complete(name: str) -> None:
            folder, texts = self.out / name, self.out / f"{name}.json"
            if not (folder / FILE_NAME).exists():
                log.info("Training %s.", name)
                begin(folder, runs[name])
                finish(train(folder, runs[name]), folder)
            if not texts.exists():
                log.info("Testing %s.", name)
                _write_whole(texts, json.dumps(write(folder), indent=1))

        for patience in (0, -1):
            for name in runs:
                with suppress(Timeout), FileLock(self.out / f"{name}.lock", timeout=patience):
                    complete(name)
        return {
            name: Trained(
                read_manifest(self.out / name), json.loads((self.out / f"{name}.json").read_bytes())
            )
            for name in runs
        }


def command(description: str | None, report: Callable[[Experiment], str], plot: str) -> None:
    """`report` leaves its plot in the folder, and returns Markdown that shows it."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("training", nargs="+", help="files or folders to train on")
    parser.add_argument("--test", nargs="+", required=True, help="each file is a test set")
    parser.add_argument("--out", type=Path, required=True, help="for models, texts and tables")
    parser.add_argument("--size", choices=get_args(Size), default="small")
    parser.add_argument("--max-pairs", type=count, help="the most examples in a pass")
    parser.add_argument("--epochs", type=count, help="passes, in place of each recipe's own")
    parser.add_argument("--page", type=Path, help="a page of the docs to put the tables in")
    given = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    for name in ("gistline", "benchmarks"):
        logging.getLogger(name).setLevel(logging.INFO)
    keep_freed_memory()
    try:
        tests = {Path(file).name.partition(".")[0]: find_files([file]) for file in given.test}
        if len(tests) < len(given.test):
            raise UsageError("Two files of --test have one name. Rename one of them.")
        options = given.size, given.max_pairs, given.epochs
        experiment = Experiment(find_files(given.training), tests, given.out, *options)
        experiment.claim_folder()
        tables = report(experiment)
        _write_whole(given.out / "results.md", tables)
        if given.page:
            put_between_marks(given.page, tables)
            given.page.with_name(plot).write_bytes((given.out / plot).read_bytes())
    except (GistlineError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command resumes.")
    print(tables)


def count(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("it must be 1 or more")
    return number


def _write_whole(file: Path, text: str) -> None:
    staged = file.with_suffix(f".{os.getpid()}.partial")
    staged.write_text(text, encoding="utf-8")
    staged.replace(file)
