"""The commands that make and score models."""

import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from gistline.cli.options import Inputs

log = logging.getLogger(__name__)


def train(
    task: Annotated[Literal["titles"], Argument(help="What the model writes.")],
    inputs: Inputs,
    out: Annotated[Path, Option(help="The model folder to write.")],
    recipe: Annotated[str, Option(help="How to train.")] = "bart-lora",
    base_model: Annotated[
        str | None, Option(help="A BART model on the hub or in a folder, in place of the recipe's.")
    ] = None,
    max_pairs: Annotated[int, Option(min=2, help="The most examples to train on.")] = 20_000,
    epochs: Annotated[int, Option(min=1, help="Passes over the examples.")] = 1,
    max_minutes: Annotated[float | None, Option(min=0.001, help="Stop after this long.")] = None,
    seed: Annotated[int, Option(help="Seeds the choice and the order of examples.")] = 0,
) -> None:
    """Train a model. Run the same command again to resume after a kill."""
    from pipelines.sources.files import find_files
    from training.recipes import find_recipe

    settings = find_recipe(task, recipe)
    files = find_files(inputs)
    if base_model:
        name = str(Path(base_model).resolve()) if Path(base_model).is_dir() else base_model
        settings = replace(settings, base_model=name)

    from training.titles.train import train_titles

    train_titles(
        files,
        out,
        recipe,
        settings,
        max_pairs=max_pairs,
        epochs=epochs,
        max_minutes=max_minutes,
        seed=seed,
    )
    log.info("Saved the model in %s. Use it with --model.", out)


def evaluate(
    task: Annotated[Literal["titles"], Argument(help="What the models write.")],
    inputs: Inputs,
    model: Annotated[
        list[Path] | None,
        Option(help="A model folder; repeat it to compare.", show_default="the shipped model"),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of a table.")] = False,
) -> None:
    """Score models against the titles that people wrote, by ROUGE F1."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from model_server.engines import choose_models
    from pipelines.sources.files import find_files
    from training.titles.evaluate import evaluate_titles

    folders = [choose_models([task], [folder])[task] for folder in model or []]
    scores = evaluate_titles(find_files(inputs), folders or [choose_models([task], [])[task]])
    if as_json:
        print(json.dumps(scores, indent=2))
    else:
        table = Table(*scores[0], box=None)
        for row in scores:
            table.add_row(*(Text(str(value)) for value in row.values()))
        Console().print(table)
