"""Train the checker on issues whose field `grades` holds titles with their grades."""

import hashlib
import math
import random
import shutil
from pathlib import Path
from typing import Literal, NamedTuple

import torch
from pydantic import BaseModel, ValidationError
from torch import Tensor
from torch.nn import functional

from gistline.model_server.hub import fetch_base_model
from gistline.model_server.manifest import Manifest
from gistline.model_server.networks.assembly import best_device
from gistline.model_server.networks.checker import CheckerNetwork
from gistline.model_server.titles.checking.grades import GRADES, Pack, Packer
from gistline.pipelines.sources.files import Files
from gistline.schemas.errors import GistlineError
from gistline.training.bad_lines import BadLines
from gistline.training.network import fit_into
from gistline.training.run import Run
from gistline.training.titles.issues import read_issues
from gistline.training.titles.pairs import prepared_body


class _Graded(BaseModel):
    grades: dict[str, Literal[GRADES]] = {}  # type: ignore[valid-type]


class _Example(NamedTuple):
    pack: Pack
    grades: list[int]

    @property
    def length(self) -> int:
        return len(self.pack.ids)

    @property
    def weight(self) -> int:
        return len(self.grades)


def train_checker(files: Files, out: Path, run: Run) -> Manifest:
    base, rng = fetch_base_model(run.recipe.base_model), random.Random(run.seed)
    issues = _read(files, Packer(base), run, rng)
    if len(issues) < 2:
        raise GistlineError(
            "Too little to train on: it takes 2 issues with `grades`, and the input has "
            f"{len(issues)}."
        )
    rng.shuffle(issues)
    held_out = min(run.recipe.validation_pairs, math.ceil(len(issues) / 10))
    validation, rest = (
        [example for issue in part for example in issue]
        for part in (issues[:held_out], issues[held_out:])
    )
    training = rest[: run.recipe.max_pairs]
    training = training[: math.ceil(run.share * len(training))]
    torch.manual_seed(run.seed)
    network = CheckerNetwork(base, run.recipe.design.architecture.lora_rank).to(best_device())
    data_hash = hashlib.sha256(repr(training).encode()).hexdigest()
    manifest = fit_into(out, network, _loss, training, validation, run, data_hash=data_hash)
    manifest.data = {
        "training_pairs": len(training),
        "validation_pairs": len(validation),
        "graded_titles": sum(example.weight for example in training),
    }
    return manifest


def keep_checker(run: Run, out: Path) -> None:
    """A model that goes on from another keeps that one's checker."""
    if run.start and (own := run.start / "checker").is_dir():
        shutil.copytree(own, out / own.name, dirs_exist_ok=True, copy_function=shutil.copyfile)


def _read(files: Files, packer: Packer, run: Run, rng: random.Random) -> list[list[_Example]]:
    """The titles are shuffled, so that a title's place tells nothing."""
    issues, bad = [], BadLines()
    for issue, record in read_issues(files):
        try:
            graded = list(_Graded.model_validate_json(record.value or b"").grades.items())
        except ValidationError as error:
            bad.add(record.origin, f"grades: {error.errors()[0]['msg']}")
            continue
        rng.shuffle(graded)
        body = prepared_body(issue.body or "", run.recipe.design.tokenization.source_chars)
        if packs := packer.packs(body, [title for title, _ in graded]):
            grades = (GRADES.index(grade) for _, grade in graded)
            issues.append([_Example(p, [next(grades) for _ in range(p.owners[-1])]) for p in packs])
    bad.report()
    return issues


def _loss(network: CheckerNetwork, batch: list[_Example], _: float) -> Tensor:
    grades_T = torch.tensor([g for example in batch for g in example.grades], device=network.device)
    return functional.cross_entropy(network.grade([example.pack for example in batch]), grades_T)
