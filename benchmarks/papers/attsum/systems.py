"""Each system's titles. A network's is its best beam, with no check and no fallback."""

import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

import torch

from benchmarks.papers.runs import Experiment, Texts, Trained
from gistline.model_server.design import Tokenization
from gistline.model_server.manifest import Manifest, read_manifest
from gistline.model_server.titles.preparing.preparation import prepare_opening
from gistline.model_server.titles.proposing.candidates import Brief
from gistline.model_server.titles.proposing.extractive import lead_sentence
from gistline.model_server.titles.proposing.torch_proposer import TorchProposer
from gistline.schemas.errors import GistlineError
from gistline.training.run import Run
from gistline.training.titles.issues import TitledIssue, read_titled_issues
from gistline.training.titles.oracle import best_sentence
from gistline.training.titles.pairs import Pair, prepared_body, split_pairs
from gistline.training.titles.train import train_writer

ATTSUM, RESEEDED = "AttSum", "AttSum, another seed"
BASELINES = {"iTAPE": "itape", "NATS": "nats"}
ABLATIONS = {"M1": "attsum-lstm", "M2": "attsum-gru", "M3": "attsum-bert", "M4": "attsum-no-copy"}
SHARES = {f"AttSum, {share:.0%}": share for share in (0.8, 0.6, 0.4, 0.2)}
PUBLISHED = "iTAPE, fully trained"

_PUBLISHED_FIELD = "itape_prediction"


class TestSet(NamedTuple):
    name: str
    issues: list[TitledIssue]
    titles: dict[str, list[str]]
    """By system."""


def titles_of_all(experiment: Experiment) -> tuple[list[TestSet], dict[str, Trained]]:
    tests = {
        name: read_titled_issues(files, [_PUBLISHED_FIELD])
        for name, files in experiment.tests.items()
    }
    for name, issues in tests.items():
        if not issues:
            raise GistlineError(f"No issue in {name} has a title to compare with.")
    recipes = {ATTSUM: "attsum"} | BASELINES | ABLATIONS
    runs = {name: experiment.run_of("titles", recipe) for name, recipe in recipes.items()}
    runs |= {name: experiment.run_of("titles", "attsum", share=s) for name, s in SHARES.items()}
    runs[RESEEDED] = experiment.run_of("titles", "attsum", seed=1)

    @cache
    def pairs() -> tuple[int, tuple[list[Pair], list[Pair]]]:
        issues = read_titled_issues(experiment.training)
        return len(issues), split_pairs(issues, runs[ATTSUM].recipe, seed=0)

    def train(folder: Path, run: Run) -> Manifest:
        count, parts = pairs()
        training, validation = (part[: math.ceil(run.share * len(part))] for part in parts)
        torch.manual_seed(run.seed)
        data = {"issues": count, "pair_filter": run.recipe.pair_filter}
        return train_writer(training, validation, folder, run, data)

    def write(folder: Path) -> Texts:
        return {name: best_beams(folder, [i.body for i in own]) for name, own in tests.items()}

    trained = experiment.work_off(runs, train, write)
    return [
        TestSet(name, issues, {s: trained[s].texts[name] for s in trained} | _untrained(issues))
        for name, issues in tests.items()
    ], trained


def best_beams(folder: Path, bodies: list[str]) -> list[str]:
    manifest = read_manifest(folder)
    limit = manifest.design.tokenization.source_chars
    briefs = (Brief(prepared_body(body, limit), None) for body in bodies)
    found = TorchProposer(folder, manifest).propose(briefs, "balanced")
    return [beams[0].title if beams else "" for beams in found]


def _untrained(issues: list[TitledIssue]) -> dict[str, list[str]]:
    limit = Tokenization().source_chars
    openings = (prepare_opening(issue.body, limit) for issue in issues)
    titles = {
        "ExtSen": [best_sentence(issue.body, issue.title) for issue in issues],
        "Lead": [lead_sentence(opening) if opening.text else "" for opening in openings],
        PUBLISHED: [issue.stored.get(_PUBLISHED_FIELD, "") for issue in issues],
    }
    return {name: own for name, own in titles.items() if name != PUBLISHED or any(own)}
