"""Guess a text's language and split it into sentences."""

import re
from bisect import bisect_right
from collections import Counter
from functools import cache

import sentencex
import stopwordsiso

_SCRIPTS = {
    "ko": re.compile("[\uac00-\ud7af]"),
    "ja": re.compile("[\u3040-\u30ff]"),
    "zh": re.compile("[\u4e00-\u9fff]"),
    "ru": re.compile("[\u0400-\u04ff]"),
    "el": re.compile("[\u0370-\u03ff]"),
    "he": re.compile("[\u05d0-\u05ea]"),
    "ar": re.compile("[\u0620-\u064a]"),
    "hi": re.compile("[\u0900-\u097f]"),
    "th": re.compile("[\u0e00-\u0e7f]"),
}
DENSE_SCRIPTS = ("ko", "ja", "zh")  # One character says about as much as four Latin letters.
_LATIN_LANGUAGES = ("en", "es", "pt", "fr", "de", "it", "nl", "pl", "tr", "id", "vi")
_LATIN_WORD = re.compile("[a-zà-ÿā-žạ-ỹ]{2,}")
_UNSPACED = re.compile("[\u3040-\u30ff\u4e00-\u9fff]")
_INITIAL = re.compile(r"\b(?:[A-Z]|vs?|Sen|Rep|Gov|Pres|Gen|Jr|Sr)\. $")
_SAMPLE_CHARS = 20_000


@cache
def stop_words(language: str) -> frozenset[str]:
    return frozenset(stopwordsiso.stopwords(language))


def guess_language(text: str) -> str:
    """An ISO 639-1 code, by script and then by stop words. English when nothing speaks against it.

    A script stands for its largest language, so all Cyrillic is "ru".
    """
    text = text[:_SAMPLE_CHARS].lower()
    words = _LATIN_WORD.findall(text)
    letters = Counter({"latin": sum(map(len, words))})
    for language, script in () if text.isascii() else _SCRIPTS.items():
        letters[language] = len(script.findall(text)) * (4 if language in DENSE_SCRIPTS else 1)
    if letters["ja"] > letters["zh"] / 10:
        letters["ja"] += letters.pop("zh")
    if (most := letters.most_common(1)[0][0]) != "latin":
        return most
    uses = Counter(words)
    votes = {
        c: sum(map(uses.__getitem__, stop_words(c).intersection(uses))) for c in _LATIN_LANGUAGES
    }
    votes["en"] += 1
    return max(votes, key=votes.__getitem__)


def split_sentences(text: str, language: str) -> list[str]:
    """The sentences, each with the space that follows it, so that a run of them joins up again."""
    sentences: list[str] = []
    for piece in sentencex.segment(language, text):
        # A doubtful boundary is no boundary: a sentence too long is better than one cut off.
        if sentences and language not in DENSE_SCRIPTS and _continues(sentences[-1], piece):
            sentences[-1] += piece
        elif piece.strip():
            sentences.append(piece)
    return sentences


def _continues(before: str, after: str) -> bool:
    return not before[-1].isspace() or after[:1].islower() or bool(_INITIAL.search(before))


def count_words(text: str) -> int:
    """Words between spaces; two characters of Chinese or Japanese count as one more."""
    return len(text.split()) + len(_UNSPACED.findall(text)) // 2


def first_words(text: str, limit: int) -> str:
    """The longest start of the text that has at most `limit` words, with single spaces."""
    text = " ".join(text.split(maxsplit=limit)[:limit])
    return text[
        : bisect_right(range(len(text)), limit, key=lambda n: count_words(text[: n + 1]))
    ].rstrip()
