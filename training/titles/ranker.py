"""Train the salience network, by which a title model chooses among its candidates."""

import math
import shutil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, embedding
from torch.nn.utils.rnn import pad_sequence

from gistline.model_server.manifest import FILE_NAME, Manifest, read_manifest
from gistline.model_server.networks.assembly import best_device
from gistline.model_server.networks.weights import save_halves
from gistline.model_server.titles.ranking.salience import (
    SALIENCE_FILE,
    SHAPES,
    Words,
    log_odds,
    stack,
)
from gistline.model_server.titles.ranking.word_features import WordFeatures, word_features, words_of
from gistline.training.loop import fit
from gistline.training.network import CHECKPOINT
from gistline.training.run import Run
from gistline.training.titles.checker import keep_checker
from gistline.training.titles.pairs import Pair, counted, hash_of

_WORD_DROPOUT = 0.25  # A new project's words are unknown, so it must manage without some.
_PRIOR_LOG_ODDS = -2.3


class LabelledWords(NamedTuple):
    features: WordFeatures
    in_title_W: NDArray[np.bool_]

    @property
    def length(self) -> int:
        return len(self.in_title_W)

    @property
    def weight(self) -> int:
        return len(self.features.distinct)


def train_ranker(
    training: list[Pair],
    validation: list[Pair],
    out: Path,
    run: Run,
    data: dict[str, Any],
    *,
    afresh: bool = True,
) -> Manifest:
    """The model in `run.start`, with a new salience network or with its own trained further."""
    assert run.start is not None
    examples, held_out = label_words(training), label_words(validation)
    data = counted(len(examples), len(held_out), data)
    network = SalienceNetwork()
    if not afresh:
        network.weights.load_state_dict(load_file(run.start / SALIENCE_FILE))
    report = fit(
        network,
        SalienceNetwork.loss,
        examples,
        held_out,
        run,
        checkpoint=out / CHECKPOINT,
        data_hash=hash_of(training),
        keep_start=not afresh,
    )
    for file in run.start.iterdir():
        if file.suffix in (".safetensors", ".json") and file.name != FILE_NAME:
            shutil.copyfile(file, out / file.name)
    keep_checker(run, out)
    network.save(out)
    manifest = read_manifest(run.start)
    manifest.training["ranker"] = report | {"data": data}
    return manifest


def label_words(pairs: list[Pair]) -> list[LabelledWords]:
    examples = []
    for pair in pairs:
        features, title = word_features(pair.body, pair.raw_body), set(words_of(pair.title))
        if features.distinct:
            in_title_U = np.array([word in title for word in features.distinct])
            examples.append(LabelledWords(features, in_title_U[features.which_W]))
    return examples


class SalienceNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weights = nn.ParameterDict({name: _initial(name) for name in SHAPES})
        self.to(best_device())

    def loss(self, batch: list[LabelledWords], smoothing: float) -> Tensor:
        """The mean loss of a distinct word."""
        device = self.weights["exit"].device
        words = Words(*(torch.from_numpy(a).to(device) for a in stack([e.features for e in batch])))
        if self.training:
            word_BW = words.buckets_BW4[..., 0]
            word_BW.masked_fill_(torch.rand(word_BW.shape, device=device) < _WORD_DROPOUT, 0)
        embedded_BW4E = embedding(words.buckets_BW4, self.weights["embedding"])
        found_BW = log_odds(torch, dict(self.weights), words, embedded_BW4E)
        labels_BW = pad_sequence([torch.from_numpy(e.in_title_W) for e in batch], True).to(found_BW)
        real = slice(None), slice(labels_BW.shape[1])
        shares_BW: Tensor = (words.real_BW1[..., 0] / words.same_BWW.sum(-1))[real]
        labels_BW = (1 - smoothing) * labels_BW + smoothing / 2
        total = binary_cross_entropy_with_logits(
            found_BW[real], labels_BW, shares_BW, reduction="sum"
        )
        return total / shares_BW.sum()

    def save(self, folder: Path) -> None:
        save_halves(dict(self.weights), folder / SALIENCE_FILE)


def _initial(name: str) -> nn.Parameter:
    shape = SHAPES[name]
    if name.endswith("_bias"):
        return nn.Parameter(torch.full(shape, _PRIOR_LOG_ODDS if name == "exit_bias" else 0.0))
    deviation = 0.05 if name == "embedding" else 1 / math.sqrt(3 * shape[0])
    return nn.Parameter(deviation * torch.randn(shape))
