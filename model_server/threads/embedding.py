"""Sentence embeddings from a CTranslate2 encoder, each computed once."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ctranslate2
import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from tokenizers import Tokenizer

from model_server.conversion import converted, device_options

Vectors = NDArray[np.float32]

_MAX_TOKENS = 64
_SENTENCES_PER_BATCH = 32
_CACHED_SENTENCES = 100_000  # About 200 MB when full.


class Embedder:
    def __init__(self, folder: Path) -> None:
        path = converted(folder)
        self._tokenizer = Tokenizer.from_file(str(path / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._network = ctranslate2.Encoder(str(path), **device_options())
        self._workers = ThreadPoolExecutor(self._network.num_encoders)
        self._cache: LRUCache[str, Vectors] = LRUCache(_CACHED_SENTENCES)

    def embed(self, sentences: list[str]) -> Vectors:
        """One vector a sentence: the mean of its token states."""
        known = {text: self._cache[text] for text in sentences if text in self._cache}
        new = [text for text in dict.fromkeys(sentences) if text not in known]

        # A batch holds one length only. With no padding, a vector does not depend on the
        # sentences beside it, and so a summary does not depend on what is cached.
        by_length: dict[int, list[tuple[str, list[int]]]] = defaultdict(list)
        for text in new:
            ids = self._tokenizer.encode(text).ids
            by_length[len(ids)].append((text, ids))
        batches = [
            dict(group[start : start + _SENTENCES_PER_BATCH])
            for group in by_length.values()
            for start in range(0, len(group), _SENTENCES_PER_BATCH)
        ]
        for vectors in self._workers.map(self._encode, batches):
            known.update(vectors)
            self._cache.update(vectors)
        return np.stack([known[text] for text in sentences])

    def _encode(self, batch: dict[str, list[int]]) -> dict[str, Vectors]:
        states = self._network.forward_batch(list(batch.values())).last_hidden_state
        if states.device != "cpu":
            states = states.to(ctranslate2.DataType.float32).to_device(ctranslate2.Device.cpu)
        means = np.asarray(states).mean(axis=1)
        return {text: vector.copy() for text, vector in zip(batch, means, strict=True)}
