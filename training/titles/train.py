"""Train a title model by a recipe, and save it as a model folder."""

import logging
import shutil
from pathlib import Path
from typing import Any

import torch

from model_server.hub import fetch_base_model
from model_server.manifest import FILE_NAME, Manifest, read_manifest
from model_server.networks.assembly import assemble, check_base
from model_server.networks.weights import load_weights, save_weights
from model_server.titles.salience import SALIENCE_FILE
from model_server.titles.tokens import SubwordTokenizer, TitleTokenizer
from model_server.titles.words import WordTokenizer
from schemas.errors import GistlineError, UsageError
from training.folds import fold_folder, fold_of
from training.int8 import quantize_frozen_layers
from training.loop import fit
from training.run import Run
from training.sequences import Sequences, sequence_loss
from training.titles.issues import TitledIssue, read_titled_issues
from training.titles.pairs import Pair, hash_of, split_pairs
from training.titles.ranker import SalienceNetwork, label_words

log = logging.getLogger(__name__)

_CHECKPOINT = Path("checkpoint", "run.safetensors")


def train_titles(files: list[Path], out: Path, run: Run, folds: int | None = None) -> None:
    """Train into `out`, or a model for each fold below it. The same call resumes after a kill."""
    if (out / FILE_NAME).exists():
        raise GistlineError(f"{out} already holds a model. Choose another --out.")
    _check_start(run)
    out.mkdir(parents=True, exist_ok=True)
    if run.recipe.base_model:
        check_base(run.recipe.design.architecture, fetch_base_model(run.recipe.base_model))
    log.info("Reading and preparing issues.")
    issues = read_titled_issues(files) if run.recipe.schedule else []
    data: dict[str, Any] = {"files": [file.name for file in files]}
    if not folds:
        _train_one(issues, out, run, data)
        return
    for fold in range(1, folds + 1):
        folder = fold_folder(out, fold, folds)
        if not (folder / FILE_NAME).exists():
            log.info("Fold %d of %d.", fold, folds)
            others = [issue for issue in issues if fold_of(issue.body, folds) != fold]
            _train_one(others, folder, run, data | {"held_out_fold": fold, "folds": folds})


def _train_one(issues: list[TitledIssue], out: Path, run: Run, data: dict[str, Any]) -> None:
    recipe = run.recipe
    out.mkdir(exist_ok=True)
    manifest = Manifest(
        task="titles",
        name=run.name,
        recipe=run.name,
        base_model=recipe.base_model,
        design=recipe.design,
    )
    if recipe.schedule:
        training, validation = split_pairs(issues, recipe, run.seed, run.share)
        data = data | {"issues": len(issues), "pair_filter": recipe.pair_filter}
        torch.manual_seed(run.seed)
        if recipe.trains == "ranker":
            manifest = _train_ranker(training, validation, out, run, data)
        else:
            _train_network(training, validation, out, run, manifest, data)
    manifest.write(out)  # Last: a folder with a manifest is complete.
    shutil.rmtree(out / _CHECKPOINT.parent, ignore_errors=True)


def _train_network(
    training: list[Pair],
    validation: list[Pair],
    out: Path,
    run: Run,
    manifest: Manifest,
    data: dict[str, Any],
) -> None:
    design = manifest.design
    base = fetch_base_model(manifest.base_model) if manifest.base_model else None
    tokenizer = _tokenizer(run, base, training)
    examples, held_out = (_encode(pairs, tokenizer, run) for pairs in (training, validation))
    manifest.data = data | _counted(len(examples), len(held_out), data)

    network = assemble(design.architecture, base, tokenizer.vocabulary)
    if run.start:
        start = read_manifest(run.start)
        load_weights(network, run.start, only_adapter=start.design.architecture.is_plain_seq2seq)
        budget = {key: start.training.get(key) for key in ("pairs_seen", "minutes", "device")}
        earlier = [*start.training.get("earlier", []), {"model": start.label(run.start)} | budget]
        manifest.training["earlier"] = earlier
        if (run.start / SALIENCE_FILE).exists():
            shutil.copyfile(run.start / SALIENCE_FILE, out / SALIENCE_FILE)
            manifest.training["ranker"] = start.training.get("ranker")
    if network.device.type == "cpu":
        quantize_frozen_layers(network)
    report = fit(
        network,
        sequence_loss,
        examples,
        held_out,
        run,
        checkpoint=out / _CHECKPOINT,
        data_hash=hash_of(training),
        keep_start=run.start is not None,
    )
    save_weights(network, out, manifest.base_model)
    if isinstance(tokenizer, WordTokenizer):
        tokenizer.save(out)
    manifest.scores = {"validation_loss": report.pop("validation_loss")}
    manifest.training = report | manifest.training


def _train_ranker(
    training: list[Pair], validation: list[Pair], out: Path, run: Run, data: dict[str, Any]
) -> Manifest:
    """The model in `run.start`, with a new salience network."""
    assert run.start is not None
    examples, held_out = label_words(training), label_words(validation)
    data = data | _counted(len(examples), len(held_out), data)
    network = SalienceNetwork()
    report = fit(
        network,
        SalienceNetwork.loss,
        examples,
        held_out,
        run,
        checkpoint=out / _CHECKPOINT,
        data_hash=hash_of(training),
    )
    for file in run.start.iterdir():
        if file.suffix in (".safetensors", ".json") and file.name != FILE_NAME:
            shutil.copyfile(file, out / file.name)
    network.save(out)
    manifest = read_manifest(run.start)
    manifest.training["ranker"] = report | {"data": data}
    return manifest


def _counted(training: int, validation: int, data: dict[str, Any]) -> dict[str, int]:
    if not training or not validation:
        raise GistlineError(
            f"Too little to train on: {data['issues']:,} issues with a title gave "
            f"{training + validation} usable pairs. A pair needs a title of 5 to 15 words that its "
            "body supports"
            + (", and a body of 30 to 300 words." if data["pair_filter"] == "itape" else ".")
        )
    log.info("Training on %d pairs, validating on %d.", training, validation)
    return {"training_pairs": training, "validation_pairs": validation}


def _tokenizer(run: Run, base: Path | None, pairs: list[Pair]) -> TitleTokenizer:
    if base:
        return SubwordTokenizer(base, run.recipe.design)
    if run.start:
        return WordTokenizer.load(run.start, run.recipe.design)
    return WordTokenizer.learn((f"{pair.title} {pair.body}" for pair in pairs), run.recipe.design)


def _encode(pairs: list[Pair], tokenizer: TitleTokenizer, run: Run) -> list[Sequences]:
    """A title that is too long is left out. Cut short, it would teach the network to break off."""
    examples = []
    for pair in pairs:
        source = tokenizer.source(pair.body)
        title = tokenizer.title_ids(pair.title, source)
        if len(title) <= run.recipe.design.tokenization.target_tokens:
            target = [*tokenizer.vocabulary.prefix, *title, tokenizer.vocabulary.end]
            examples.append(Sequences(source.ids, target))
    return examples


def _check_start(run: Run) -> None:
    """A ranker goes with any network, and a plain adapter may gain a copy head."""
    recipe = run.recipe
    if run.start is None:
        if recipe.trains == "ranker":
            raise UsageError("A ranker is added to a model. Name that model with --from.")
        return
    start = read_manifest(run.start)
    theirs, ours = start.design.architecture, recipe.design.architecture
    if theirs.is_plain_seq2seq:
        ours = ours.model_copy(update={"copy_head": False})
    fits = recipe.trains == "ranker" or (start.base_model, theirs) == (recipe.base_model, ours)
    if not (
        fits and recipe.schedule and (start.task, start.design.method) == ("titles", "network")
    ):
        raise UsageError(
            f"Training cannot go on from {run.start} with this recipe and base model. It was made "
            f"by the recipe {start.recipe!r} over {start.base_model or 'no base model'}."
        )
