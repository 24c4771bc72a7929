"""Train a title model by a recipe, and save it as a model folder."""

import logging
import shutil
from pathlib import Path
from typing import Any

import torch

from gistline.model_server.hub import fetch_base_model
from gistline.model_server.manifest import FILE_NAME, Manifest, read_manifest
from gistline.model_server.titles.proposing.shortlist import (
    learn_shortlist,
    load_shortlist,
    save_shortlist,
)
from gistline.model_server.titles.proposing.tokens import SubwordTokenizer, TitleTokenizer
from gistline.model_server.titles.proposing.words import WordTokenizer
from gistline.model_server.titles.ranking.salience import SALIENCE_FILE
from gistline.pipelines.sources.files import Files, file_names
from gistline.training.folds import fold_folder, fold_of
from gistline.training.network import begin, blank_manifest, finish, mean_loss, train_network
from gistline.training.run import Run
from gistline.training.sequences import Sequences, sequence_loss
from gistline.training.titles.checker import keep_checker
from gistline.training.titles.issues import TitledIssue, read_titled_issues
from gistline.training.titles.pairs import Pair, counted, hash_of, split_pairs
from gistline.training.titles.ranker import train_ranker

log = logging.getLogger(__name__)


def train_titles(files: Files, out: Path, run: Run, folds: int | None = None) -> None:
    """Train into `out`, or a model for each fold below it. The same call resumes after a kill."""
    begin(out, run)
    log.info("Reading and preparing issues.")
    issues = read_titled_issues(files) if run.recipe.schedule else []
    data: dict[str, Any] = {"files": file_names(files)}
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
    manifest = blank_manifest(run)
    if recipe.schedule:
        training, validation = split_pairs(issues, recipe, run.seed, run.share)
        data = data | {"issues": len(issues), "pair_filter": recipe.pair_filter}
        torch.manual_seed(run.seed)
        train = train_ranker if recipe.trains == "ranker" else train_writer
        manifest = train(training, validation, out, run, data)
    finish(manifest, out)


def train_writer(
    training: list[Pair], validation: list[Pair], out: Path, run: Run, data: dict[str, Any]
) -> Manifest:
    tokenizer = _tokenizer(run, training)
    examples, held_out = (_encode(pairs, tokenizer, run) for pairs in (training, validation))
    data = counted(len(examples), len(held_out), data)
    manifest = train_network(
        tokenizer.vocabulary,
        sequence_loss,
        examples,
        held_out,
        run,
        out=out,
        data_hash=hash_of(training),
        written=(token for example in examples for token in example.target[1:]),
    )
    manifest.data = data
    if isinstance(tokenizer, WordTokenizer):
        tokenizer.save(out)
    elif run.recipe.design.architecture.is_plain_seq2seq:
        pairs = ((pair.body, pair.title) for pair in training)
        inherited = load_shortlist(run.start) if run.start else []
        save_shortlist(learn_shortlist(pairs, tokenizer, inherited), out)
    if run.start and (run.start / SALIENCE_FILE).exists():
        shutil.copyfile(run.start / SALIENCE_FILE, out / SALIENCE_FILE)
        manifest.training["ranker"] = read_manifest(run.start).training.get("ranker")
    keep_checker(run, out)
    return manifest


def loss_on_pairs(pairs: list[Pair], run: Run) -> float:
    """Of the model in `run.start`."""
    tokenizer = _tokenizer(run, pairs)
    return mean_loss(tokenizer.vocabulary, _encode(pairs, tokenizer, run), run)


def _tokenizer(run: Run, pairs: list[Pair]) -> SubwordTokenizer | WordTokenizer:
    if run.recipe.base_model:
        return SubwordTokenizer(fetch_base_model(run.recipe.base_model), run.recipe.design)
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
