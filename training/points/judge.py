"""Train a judge. A lesson answers only some of its questions, and teaches only those."""

import math
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from gistline.model_server.hub import fetch_base_model
from gistline.model_server.judge.questions import QUESTIONS, STANCES, CaseTokenizer
from gistline.model_server.manifest import Manifest
from gistline.model_server.networks.assembly import best_device
from gistline.model_server.networks.judge import JudgeNetwork
from gistline.training.network import fit_into
from gistline.training.points.lessons import JudgeLesson
from gistline.training.run import Run


class _Example(NamedTuple):
    ids: list[int]
    answers_Q: list[float]
    """NaN where the lesson has none."""

    @property
    def length(self) -> int:
        return len(self.ids)

    @property
    def weight(self) -> int:
        return 1


def train_judge(
    training: list[JudgeLesson], validation: list[JudgeLesson], out: Path, run: Run, data_hash: str
) -> Manifest:
    base = fetch_base_model(run.recipe.base_model)
    tokenizer = CaseTokenizer(base)
    examples, held_out = (
        [
            _Example(tokenizer.ids(case), [labels.get(name, math.nan) for name in QUESTIONS])
            for _, case, labels in lessons
        ]
        for lessons in (training, validation)
    )
    network = JudgeNetwork(base, run.recipe.design.architecture.lora_rank).to(best_device())
    return fit_into(out, network, _loss, examples, held_out, run, data_hash=data_hash)


def _loss(network: JudgeNetwork, batch: list[_Example], _: float) -> Tensor:
    ids_BL = pad_sequence([torch.tensor(e.ids) for e in batch], True, -1).to(network.device)
    logits_BQ = network(ids_BL.clamp_min(0), ids_BL >= 0)
    answers_BQ = torch.tensor([example.answers_Q for example in batch], device=network.device)
    known_BQ, answers_BQ = ~answers_BQ.isnan(), answers_BQ.nan_to_num()
    stance = -(answers_BQ[:, :STANCES] * logits_BQ[:, :STANCES].log_softmax(1)).sum()
    each_BQ = functional.binary_cross_entropy_with_logits(logits_BQ, answers_BQ, reduction="none")
    loss: Tensor = stance + (each_BQ * known_BQ)[:, STANCES:].sum()
    return loss / len(batch)
