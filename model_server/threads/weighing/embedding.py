"""Sentence embeddings from a CTranslate2 encoder, each computed once."""

import math
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

import ctranslate2
import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from tokenizers import Tokenizer

from gistline.model_server.conversion import converted_base
from gistline.model_server.hardware import device_options

Vectors = NDArray[np.float32]

_MAX_TOKENS = 64
_SENTENCES_PER_BATCH = 32
_CACHED_SENTENCES = 200_000  # About 400 MB when full.

# The encoder puts most colloquial Korean near one point, whatever it says, so unrelated comments
# would count as one view. These sentences say nothing; their direction is taken out of each vector.
_CHATTER = {
    "ko": [
        "아니 그게 대체 뭔 소리래 참 어이가 없네",
        "하여튼 요즘 것들은 답이 없다니까",
        "그러게나 말이다 에휴 뭐 어쩌겠냐",
        "걍 냅둬라 지들이 알아서 하겠지",
        "와 진짜 대박이네 ㅋㅋ 말이 되나 이게",
        "이건 좀 아닌듯 싶은데 뭐가 맞는건지 모르겠음",
    ]
}


@lru_cache(2)
def _loaded(path: Path) -> tuple[Tokenizer, ctranslate2.Encoder]:
    """Models that have the same encoder share its 400 MB."""
    tokenizer = Tokenizer.from_file(str(path / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MAX_TOKENS)
    return tokenizer, ctranslate2.Encoder(str(path), **device_options())


class Embedder:
    def __init__(self, base_model: str) -> None:
        self._tokenizer, self._network = _loaded(converted_base(base_model))
        self._workers = ThreadPoolExecutor(self._network.num_encoders)
        self._cache: LRUCache[str, Vectors] = LRUCache(_CACHED_SENTENCES)

    def embed(self, sentences: list[str], language: str) -> Vectors:
        """One vector a sentence: the mean of its token states."""
        vectors = self._vectors(sentences)
        if language in _CHATTER:
            chatter = direction(self._vectors(_CHATTER[language]))
            vectors = vectors - np.outer(vectors @ chatter, chatter)
        return vectors

    def prepare(self, sentences: list[str], seconds: float) -> bool:
        """Work ahead for about this long. Returns whether all the sentences are now remembered."""
        return set(sentences) <= self._known(sentences, time.monotonic() + seconds).keys()

    def _vectors(self, sentences: list[str]) -> Vectors:
        known = self._known(sentences, math.inf)
        return np.stack([known[text] for text in sentences])

    def _known(self, sentences: list[str], until: float) -> dict[str, Vectors]:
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

        def encode_in_time(number: int) -> dict[str, Vectors]:
            return {} if number and time.monotonic() > until else self._encode(batches[number])

        for vectors in self._workers.map(encode_in_time, range(len(batches))):
            known.update(vectors)
            self._cache.update(vectors)
        return known

    def _encode(self, batch: dict[str, list[int]]) -> dict[str, Vectors]:
        states = self._network.forward_batch(list(batch.values())).last_hidden_state
        if states.device != "cpu":
            states = states.to(ctranslate2.DataType.float32).to_device(ctranslate2.Device.cpu)
        means = np.asarray(states).mean(axis=1)
        return {text: vector.copy() for text, vector in zip(batch, means, strict=True)}


def direction(vectors: Vectors) -> Vectors:
    """The unit mean of vectors, each counting the same."""
    mean = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).mean(axis=0)
    unit: Vectors = mean / np.linalg.norm(mean)
    return unit
