"""Describe each word of a prepared body for the salience network."""

import re
import zlib
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

BUCKETS = 2**15
FIGURES = 8

_WORD = re.compile(r"([^A-Za-z0-9]*)([A-Za-z0-9]+)")
_STEM_CHARS = 5
_COUNTED_CHARS = 20_000


class WordFeatures(NamedTuple):
    """Shapes: W words in a row, of which U differ."""

    distinct: list[str]
    """The U words, in lower case."""
    which_W: NDArray[np.int64]
    buckets_W4: NDArray[np.int64]
    """Hashes of the word, its stem, its shape and the marks before it. No text is stored."""
    figures_WF: NDArray[np.float32]


def words_of(text: str) -> list[str]:
    return re.findall("[a-z0-9]+", text.lower())


def word_features(prepared: str, raw: str) -> WordFeatures:
    """`raw` is the whole body: a word that its code and logs repeat is more often the subject."""
    found = _WORD.findall(prepared)
    words = [word.lower() for _, word in found]
    counts, raw_counts = Counter(words), Counter(words_of(raw[:_COUNTED_CHARS]))
    stems = Counter(word[:_STEM_CHARS] for word in words)
    pairs = Counter(zip(words, [*words[1:], ""], strict=False))
    numbers = {word: number for number, word in enumerate(counts)}
    buckets, figures = [], []
    sentence = 0
    for place, ((marks, spelled), word) in enumerate(zip(found, words, strict=True)):
        sentence += ". " in marks or "? " in marks
        buckets.append((*_word_buckets(spelled), _bucket(f"marks {marks[-3:]}")))
        following = words[place + 1] if place + 1 < len(words) else ""
        counted = counts[word], raw_counts[word], stems[word[:_STEM_CHARS]], pairs[word, following]
        figures.append(
            (*counted, place / 8, sentence, len(words) / 32, len(word) / 4),
        )
    return WordFeatures(
        list(counts),
        np.array([numbers[word] for word in words], np.int64),
        np.array(buckets, np.int64).reshape(-1, 4),
        np.log1p(np.array(figures, np.float32)).reshape(-1, FIGURES) - 1,
    )


@lru_cache(maxsize=100_000)
def _word_buckets(spelled: str) -> tuple[int, int, int]:
    shape = re.sub("[0-9]+", "0", re.sub("[a-z]+", "a", re.sub("[A-Z]{2,}", "AA", spelled)))
    shape = re.sub("[A-Z]", "A", shape)[:4]
    word = spelled.lower()
    return _bucket(word), _bucket(f"stem {word[:_STEM_CHARS]}"), _bucket(f"shape {shape}")


def _bucket(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace")) % BUCKETS
