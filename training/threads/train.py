"""Train a thread model by a recipe, and save it as a model folder."""

import hashlib
import logging
import math
import random
from pathlib import Path

import torch
from torch import Tensor

from gistline.model_server.hub import fetch_base_model
from gistline.model_server.manifest import Manifest
from gistline.model_server.networks.seq2seq import Seq2Seq
from gistline.model_server.threads.writing.tokens import ThreadTokenizer
from gistline.pipelines.core.fold import Thread
from gistline.pipelines.sources.files import Files, file_names
from gistline.schemas.errors import GistlineError
from gistline.training.network import begin, blank_manifest, finish, mean_loss, train_network
from gistline.training.run import Run
from gistline.training.sequences import sequence_loss
from gistline.training.threads.examples import Discussion, discussions_of, draw_example
from gistline.training.threads.reading import read_threads

log = logging.getLogger(__name__)


def train_threads(files: Files, out: Path, run: Run) -> None:
    """Train into `out`. The same call resumes after a kill."""
    begin(out, run)
    manifest = blank_manifest(run)
    if run.recipe.schedule:
        log.info("Reading and preparing threads.")
        threads = [stored.thread for stored in read_threads(files)]
        random.Random(run.seed).shuffle(threads)
        manifest = train_on_threads(threads, out, run)
        manifest.data = {"files": file_names(files), **manifest.data}
    finish(manifest, out)


def loss_on_threads(threads: list[Thread], run: Run) -> float:
    """Of the model in `run.start`, on targets that are drawn alike each time."""
    design, rng = run.recipe.design, random.Random(0)
    tokenizer = ThreadTokenizer(fetch_base_model(run.recipe.base_model), design)
    examples = [
        draw_example(discussion, tokenizer, design, rng)
        for thread in threads
        for discussion in discussions_of(thread, tokenizer, design)[:1]
    ]
    return mean_loss(tokenizer.vocabulary, examples, run)


def train_on_threads(threads: list[Thread], out: Path, run: Run) -> Manifest:
    """The first threads are for validation."""
    design = run.recipe.design
    tokenizer = ThreadTokenizer(fetch_base_model(run.recipe.base_model), design)
    prepared = (discussions_of(thread, tokenizer, design) for thread in threads)
    usable = list(filter(None, prepared))
    if len(usable) < 2:
        languages = design.discussion.languages
        raise GistlineError(
            f"Too little to train on: {len(usable)} of {len(threads):,} threads are usable, and it "
            "takes 2. A thread needs two different comments of five words or more"
            + (f", in {' or '.join(languages)}." if languages else ".")
        )
    held_out = min(run.recipe.validation_pairs, math.ceil(len(usable) / 10))
    validation = [draws[0] for draws in usable[:held_out]]
    training = [draw for draws in usable[held_out:] for draw in draws][: run.recipe.max_pairs]
    training, validation = (
        part[: math.ceil(run.share * len(part))] for part in (training, validation)
    )
    log.info("Training on %d examples a pass, validating on %d.", len(training), len(validation))

    def loss_of(network: Seq2Seq, batch: list[Discussion], smoothing: float) -> Tensor:
        # The loop seeds torch at each step, so draws are fresh, and the same after a resume.
        # Validation draws alike each time.
        rng = random.Random(int(torch.randint(2**62, ())) if network.training else 0)
        examples = [draw_example(discussion, tokenizer, design, rng) for discussion in batch]
        return sequence_loss(network, examples, smoothing)

    digest = hashlib.sha256()
    for discussion in training:
        digest.update(repr(discussion).encode())
    torch.manual_seed(run.seed)
    counting = random.Random(run.seed)
    manifest = train_network(
        tokenizer.vocabulary,
        loss_of,
        training,
        validation,
        run,
        out=out,
        data_hash=digest.hexdigest(),
        written=(
            token
            for discussion in training
            for token in draw_example(discussion, tokenizer, design, counting).target[1:]
        ),
    )
    manifest.data = {
        "threads": len(threads),
        "usable_threads": len(usable),
        "training_pairs": len(training),
        "validation_pairs": len(validation),
    }
    return manifest
