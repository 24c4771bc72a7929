"""Know a template's line by its phrases, which recur word for word in many issues.

`training.titles.stock_phrases` makes the file. It holds hashes, and no text.
"""

import re
import zlib
from functools import cache
from pathlib import Path

import numpy as np

from gistline.model_server.titles.preparing.logs import severity

FILE = Path(__file__).with_suffix(".npy")
PHRASE_WORDS = 5

_STOCK_SHARE = 0.6  # Projects reword their templates a little.
_SENTENCE_END = re.compile(r"(?<=[a-z]{2}[.?]) (?=[A-Z])")
_WORD = re.compile(r"[^\W\d_]+")


def phrases_of(line: str) -> list[int]:
    words = _WORD.findall(line.lower())
    runs = (words[at : at + PHRASE_WORDS] for at in range(len(words) - PHRASE_WORDS + 1))
    return [zlib.crc32(" ".join(run).encode()) for run in runs]


def without_stock(line: str) -> str:
    """A reporter may go on after a template's sentence, on the same line."""
    return " ".join(text for text in _SENTENCE_END.split(line) if not _is_stock(text))


def _is_stock(sentence: str) -> bool:
    phrases = phrases_of(sentence)
    known = sum(map(_stock().__contains__, phrases))
    return known > 0 and known >= _STOCK_SHARE * len(phrases) and not severity(sentence)


@cache
def _stock() -> frozenset[int]:
    return frozenset(np.load(FILE).tolist())
