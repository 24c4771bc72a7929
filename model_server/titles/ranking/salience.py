"""A small network that gives each word of a body its chance to be in the title.

It is written once for NumPy, which serves it, and for torch, which trains it. Shapes: B bodies,
W words with padding, E embedding and H hidden features.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from gistline.model_server.titles.ranking.word_features import (
    BUCKETS,
    FIGURES,
    WordFeatures,
    word_features,
)
from gistline.schemas.errors import GistlineError, first_sentence

SALIENCE_FILE = "salience.safetensors"

_EMBEDDING, _HIDDEN = 24, 64
_STRIDES = (1, 2, 4)  # Of each layer's window of five words.
_MARGIN = 2 * max(_STRIDES)  # Padding enough that no window wraps around to the other end.
_LAYERS = {
    "entry": (3 * _EMBEDDING + FIGURES, _HIDDEN),
    **{f"window{stride}": (6 * _HIDDEN, _HIDDEN) for stride in _STRIDES},
    **{f"body{stride}": (_HIDDEN, _HIDDEN) for stride in _STRIDES},
    "pooled": (2 * _HIDDEN, _HIDDEN),
    "exit": (_HIDDEN, 1),
}
SHAPES: dict[str, tuple[int, ...]] = {
    "embedding": (BUCKETS, _EMBEDDING),
    **_LAYERS,
    **{f"{name}_bias": shape[1:] for name, shape in _LAYERS.items()},
}


class Words(NamedTuple):
    """A batch, as NumPy arrays or as tensors."""

    buckets_BW4: Any
    figures_BWF: Any
    real_BW1: Any
    same_BWW: Any
    """1 where two places hold the same word."""


def stack(bodies: Sequence[WordFeatures]) -> Words:
    shape = len(bodies), max(len(body.which_W) for body in bodies) + _MARGIN
    which_BW = np.full(shape, -1)
    buckets_BW4 = np.zeros((*shape, 4), np.int64)
    figures_BWF = np.zeros((*shape, FIGURES), np.float32)
    for row, body in enumerate(bodies):
        words = row, slice(len(body.which_W))
        which_BW[words], buckets_BW4[words] = body.which_W, body.buckets_W4
        figures_BWF[words] = body.figures_WF
    real_BW1 = (which_BW[..., None] >= 0).astype(np.float32)
    same_BWW = (which_BW[:, :, None] == which_BW[:, None, :]).astype(np.float32)
    return Words(buckets_BW4, figures_BWF, real_BW1, same_BWW)


def log_odds(library: Any, weights: Mapping[str, Any], words: Words, embedded_BW4E: Any) -> Any:
    """For each place, the log-odds that its word is in the title. `library` is numpy or torch."""

    def layer(name: str, *inputs: Any) -> Any:
        return library.concatenate(inputs, -1) @ weights[name] + weights[f"{name}_bias"]

    word, stem, shape, marks = (embedded_BW4E[:, :, n] for n in range(4))
    real_BW1, counts_BW1 = words.real_BW1, words.same_BWW.sum(-1)[..., None]
    h_BWH = layer("entry", word + stem, shape, marks, words.figures_BWF).clip(0) * real_BW1
    for stride in _STRIDES:
        window = [library.roll(h_BWH, offset * stride, 1) for offset in range(-2, 3)]
        elsewhere_BWH = words.same_BWW @ h_BWH / counts_BW1
        body_B1H = (h_BWH.sum(1) / real_BW1.sum(1).clip(1))[:, None]
        change = layer(f"window{stride}", *window, elsewhere_BWH) + layer(f"body{stride}", body_B1H)
        h_BWH = h_BWH + change.clip(0) * real_BW1
    mean_BWH = words.same_BWW @ h_BWH / counts_BW1
    spread_BWH = (words.same_BWW @ (h_BWH * h_BWH) / counts_BW1**0.5 + 1e-4) ** 0.5
    return layer("exit", layer("pooled", mean_BWH, spread_BWH).clip(0))[..., 0]


class Salience:
    def __init__(self, file: Path) -> None:
        try:
            self._weights = {name: w.astype(np.float32) for name, w in load_file(file).items()}
        except (OSError, SafetensorError) as error:
            raise GistlineError(f"Cannot load {file}: {first_sentence(error)}.") from None
        if {name: weight.shape for name, weight in self._weights.items()} != SHAPES:
            raise GistlineError(f"Cannot load {file}: it is for another network.")

    def of_words(self, prepared: str, raw: str) -> dict[str, float]:
        """The log-odds of each distinct word of the prepared body, in lower case."""
        features = word_features(prepared, raw)
        words = stack([features])
        embedded_BW4E = self._weights["embedding"][words.buckets_BW4]
        found_W = log_odds(np, self._weights, words, embedded_BW4E)[0].tolist()
        return {features.distinct[n]: x for n, x in zip(features.which_W, found_W, strict=False)}
