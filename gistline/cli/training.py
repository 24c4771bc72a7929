"""The commands that make and score models."""

import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from gistline.cli import groups, options
from gistline.pipelines.settings import Hints
from gistline.schemas.errors import UsageError
from gistline.schemas.limits import DEFAULT_MAX_WORDS

log = logging.getLogger(__name__)

_SHIPPED = "shipped"
_DEFAULT_RECIPES = {"titles": "bart-lora", "threads": "bart-social"}


def _override(text: str, least: float | None = None) -> Any:
    return Option(min=least, help=text, show_default="the recipe's")


@groups.taking(hints=groups.file_hints)
def train(
    task: Annotated[Literal["titles", "threads"], Argument(help="What the model is for.")],
    inputs: options.Inputs,
    hints: Hints,
    out: Annotated[Path, Option(help="The model folder to write.")],
    recipe: Annotated[
        str | None,
        Option(
            help="Titles: bart-lora, bart-copy, ranker, checker, attsum, attsum-lstm, "
            "attsum-gru, attsum-bert, attsum-no-copy, itape, nats, extsen or lead. Threads: "
            "bart-social, bart-unweighted, thesis-1 to thesis-8, seq2seq, viewpoints, centroid, "
            "most-liked or lead; or a part of the method points: writer, judge or "
            "judge-multilingual.",
            show_default="bart-lora or bart-social",
        ),
    ] = None,
    size: Annotated[
        Literal["full", "small"],
        Option(help="Of a paper's network: as published, or small enough for a CPU."),
    ] = "full",
    start: Annotated[
        str | None,
        Option("--from", metavar="DIR", help=f"A model folder to go on from, or '{_SHIPPED}'."),
    ] = None,
    base_model: Annotated[str | None, _override("A model on the hub or in a folder.")] = None,
    pair_filter: Annotated[
        Literal["supported", "itape"] | None, _override("Which issues become examples.")
    ] = None,
    max_pairs: Annotated[int | None, _override("The most examples to train on.", 2)] = None,
    train_share: Annotated[
        float, Option(min=0.001, max=1, help="The share of those examples to use.")
    ] = 1.0,
    folds: Annotated[
        int | None, Option(min=2, help="Cross-validate: train one model without each fold.")
    ] = None,
    epochs: Annotated[int | None, _override("Passes over the examples.", 1)] = None,
    batch_size: Annotated[int | None, _override("Examples in a batch.", 1)] = None,
    accumulation: Annotated[int | None, _override("Batches in a step.", 1)] = None,
    learning_rate: Annotated[float | None, _override("The peak learning rate.", 0)] = None,
    max_minutes: Annotated[
        float | None, Option(min=0.001, help="Stop training a model after this long.")
    ] = None,
    seed: Annotated[int, Option(help="Seeds the choice and the order of examples.")] = 0,
) -> None:
    """Train a model. Run the same command again to resume after a kill."""
    from gistline.pipelines.sources.locations import find_files
    from gistline.training.recipes import find_recipe, sized_name

    recipe = sized_name(recipe or _DEFAULT_RECIPES[task], size)
    settings = find_recipe(task, recipe)
    _only_for("titles", task, {"--pair-filter": pair_filter, "--folds": folds})
    if folds and settings.trains == "part":
        raise UsageError(f"The recipe {recipe!r} has no folds. Leave --folds out.")
    files = find_files(inputs, hints)
    if base_model and not settings.base_model:
        raise UsageError(f"The recipe {recipe!r} uses no base model. Leave --base-model out.")
    if base_model and Path(base_model).is_dir():
        base_model = str(Path(base_model).resolve())
    schedule = settings.schedule and _changed(
        settings.schedule.with_epochs(epochs),
        batch_size=batch_size,
        accumulation=accumulation,
        learning_rate=learning_rate,
    )
    settings = _changed(
        settings,
        base_model=base_model or None,
        pair_filter=pair_filter,
        max_pairs=max_pairs,
        schedule=schedule,
    )

    from gistline.training.memory import keep_freed_memory
    from gistline.training.parts import train_part
    from gistline.training.run import Run
    from gistline.training.threads.train import train_threads
    from gistline.training.titles.train import train_titles

    keep_freed_memory()
    origin = _folder(task, start) if start else None
    run = Run(recipe, settings, max_minutes, seed, train_share, origin)
    if settings.trains == "part":
        train_part(files, out, run)
    elif task == "titles":
        train_titles(files, out, run, folds)
    else:
        train_threads(files, out, run)
    if folds:
        log.info(
            "Saved %d models in %s. Score them with `evaluate --model` on that folder.", folds, out
        )
    else:
        log.info("Saved the model in %s. Use it with --model.", out)


@groups.taking(hints=groups.file_hints)
def evaluate(
    task: Annotated[Literal["titles", "threads"], Argument(help="What the models are for.")],
    inputs: options.Inputs,
    hints: Hints,
    model: Annotated[
        list[str] | None,
        Option(
            metavar="DIR",
            help=f"A model folder, a folder of folds, or '{_SHIPPED}'. Repeat it to compare.",
            show_default=_SHIPPED,
        ),
    ] = None,
    predictions: Annotated[
        list[str] | None,
        Option(metavar="FIELD", help="Also score the titles that this field of the input holds."),
    ] = None,
    save_titles: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the issues with each model's title, as JSON Lines."),
    ] = None,
    save_summaries: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write each model's summary of each thread, as JSON Lines."),
    ] = None,
    quality: options.Quality = "balanced",
    max_words: options.MaxWords = DEFAULT_MAX_WORDS,
    method: options.Method = None,
    screen: options.Screen = "standard",
    hide_likes: Annotated[
        bool, Option("--hide-likes", help="Give the thread models no likes, as the thesis does.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print every figure, as JSON.")] = False,
) -> None:
    """Score titles or summaries. Each model is compared with the first."""
    from gistline.cli.scores import print_thread_scores, print_title_scores
    from gistline.pipelines.sources.locations import find_files

    _only_for("titles", task, {"--predictions": predictions, "--save-titles": save_titles})
    _only_for("threads", task, {"--save-summaries": save_summaries, "--hide-likes": hide_likes})
    files, save = find_files(inputs, hints), save_titles or save_summaries
    if save and save.exists() and any(not f.system and save.samefile(f.path) for f in files):
        option = "--save-titles" if save_titles else "--save-summaries"
        raise UsageError(f"{save} is an input. Give {option} another file.")
    folders = [_folder(task, name) for name in model or [_SHIPPED]]
    if task == "titles":
        from gistline.training.titles.evaluate import evaluate_titles

        scores = evaluate_titles(files, folders, predictions or [], save, quality)
    else:
        from gistline.training.threads.evaluate import Trial, evaluate_threads

        trial = Trial(max_words, method, hide_likes, screen)
        scores = evaluate_threads(files, folders, trial, save)
    if as_json:
        print(json.dumps(scores, indent=2))
    else:
        (print_title_scores if task == "titles" else print_thread_scores)(scores)


def _only_for(owner: str, task: str, given: dict[str, object]) -> None:
    for option, value in given.items():
        if value and task != owner:
            raise UsageError(f"{option} is for {owner}. Leave it out for {task}.")


def _folder(task: Literal["titles", "threads"], name: str) -> Path:
    from gistline.model_server.engines import shipped_model

    return shipped_model(task) if name == _SHIPPED and not Path(name).is_dir() else Path(name)


def _changed(settings: Any, **values: object) -> Any:
    return replace(settings, **{key: value for key, value in values.items() if value is not None})
