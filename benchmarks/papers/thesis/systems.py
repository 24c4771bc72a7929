"""Each system's summaries. A network's is its best beam, with no check and no fallback."""

import random
from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchmarks.papers.runs import Experiment, Texts, Trained
from benchmarks.papers.thesis.excerpts import Excerpt, excerpts_of
from gistline.model_server.design import EMBEDDER
from gistline.model_server.hub import fetch_base_model
from gistline.model_server.manifest import Manifest, read_manifest
from gistline.model_server.networks.assembly import assemble
from gistline.model_server.networks.search import beam_search
from gistline.model_server.networks.weights import load_weights
from gistline.model_server.threads.reading.voices import read_voices
from gistline.model_server.threads.weighing.embedding import Embedder
from gistline.model_server.threads.weighing.meaning import Meaning
from gistline.model_server.threads.writing import baselines
from gistline.model_server.threads.writing.drafting import Draft
from gistline.model_server.threads.writing.tokens import ThreadTokenizer
from gistline.pipelines.core.fold import Thread
from gistline.schemas.errors import GistlineError
from gistline.training.run import Run
from gistline.training.threads.reading import read_threads
from gistline.training.threads.train import train_on_threads

VARIANTS = {f"Model {number}": f"thesis-{number}" for number in range(1, 9)}
SEQ2SEQ, CENTROID, CHANCE, MOST_LIKED = "Seq2seq", "Centroid", "Random comments", "Most liked"
WITH_LIKES = ", given likes"

_EXCERPTS_PER_BATCH = 16
_ALL_WORDS = 1_000
_QUOTED = 3  # With all comments, every baseline would say the same at equal length.


class Summaries(NamedTuple):
    excerpts: list[Excerpt]
    drafts: dict[str, list[Draft]]
    """By system. The centroid gives all sentences, in its order, to be cut to length."""


def summaries_of_all(experiment: Experiment) -> tuple[Summaries, dict[str, Trained]]:
    recipes = VARIANTS | {SEQ2SEQ: "seq2seq"}
    runs = {name: experiment.run_of("threads", recipe) for name, recipe in recipes.items()}
    recipe = runs[SEQ2SEQ].recipe
    tokenizer = ThreadTokenizer(fetch_base_model(recipe.base_model), recipe.design)
    excerpts = []
    for name, files in experiment.tests.items():
        own = [
            e for t in read_threads(files) for e in excerpts_of(name, t, tokenizer, recipe.design)
        ]
        if not own:
            raise GistlineError(f"No thread in {name} has four comments of five words or more.")
        excerpts += own

    @cache
    def threads() -> list[Thread]:
        read = [stored.thread for stored in read_threads(experiment.training)]
        return random.Random(0).sample(read, len(read))

    def train(folder: Path, run: Run) -> Manifest:
        return train_on_threads(threads(), folder, run)

    trained = experiment.work_off(runs, train, lambda folder: best_beams(folder, excerpts))
    drafts = {
        name + suffix: [Draft(*draft) for draft in own]
        for name, (_, texts) in trained.items()
        for suffix, own in texts.items()
    }
    return Summaries(excerpts, drafts | _extracted(excerpts)), trained


def best_beams(folder: Path, excerpts: list[Excerpt]) -> Texts:
    """With the likes hidden, as in the thesis, and again with them if the network can use them."""
    manifest = read_manifest(folder)
    design, base = manifest.design, fetch_base_model(manifest.base_model)
    tokenizer = ThreadTokenizer(base, design)
    network = assemble(design.architecture, base, tokenizer.vocabulary).eval()
    load_weights(network, folder)
    written: Texts = {"": []} | ({WITH_LIKES: []} if design.architecture.social_attention else {})
    for start in range(0, len(excerpts), _EXCERPTS_PER_BATCH):
        batch = excerpts[start : start + _EXCERPTS_PER_BATCH]
        sources = [tokenizer.source(excerpt.title, excerpt.comments) for excerpt in batch]
        for suffix, drafts in written.items():
            found = beam_search(
                network,
                [source.ids for source in sources],
                design.search,
                design.tokenization.target_tokens,
                weights=[source.weights for source in sources] if suffix else None,
                word_starts=tokenizer.word_starts,
            )
            for excerpt, (best, *_) in zip(batch, found, strict=True):
                thread = excerpt.stored.thread
                read = " ".join([thread.title or "", *(c.text for c in thread.comments)])
                drafts.append(Draft.of(tokenizer.texts(best.tokens, read), design))
    return written


def _extracted(excerpts: list[Excerpt]) -> dict[str, list[Draft]]:
    embedder = Embedder(EMBEDDER)
    drafts: dict[str, list[Draft]] = {CENTROID: [], CHANCE: [], MOST_LIKED: []}
    for excerpt in excerpts:
        comments = excerpt.stored.thread.comments
        voices, language = read_voices(comments)
        central = (
            baselines.centroid(Meaning(voices, None, language, embedder), _ALL_WORDS)
            if voices
            else ""
        )
        drafts[CENTROID].append(Draft("", [central]))
        drafts[CHANCE].append(Draft("", [comment.text for comment in comments][:_QUOTED]))
        drafts[MOST_LIKED].append(
            Draft("", [c.text for c in sorted(comments, key=lambda c: -c.likes)][:_QUOTED])
        )
    return drafts
