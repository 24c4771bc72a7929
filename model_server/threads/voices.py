"""Read a thread into its distinct voices. Copies of a comment are heard once."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from model_server.sentences import guess_language, split_sentences
from model_server.threads.cleaning import own_paragraphs
from schemas.inference import ThreadComment

REMEMBERED_COMMENTS = 50_000
"""For how many comments the work that depends on their text alone is kept."""

_MOST_LIKED_READ = 2_000
_OTHERS_READ = 1_000
_MAX_SENTENCES = 8
_SHINGLE_WORDS = 4
_COPIED_SHARE = 0.7
_WORD = re.compile(r"[^\W\d_]+")


class Sentence(NamedTuple):
    text: str
    paragraph: int
    ends_paragraph: bool


@dataclass(frozen=True, slots=True)
class Voice:
    comment: ThreadComment
    """The most liked of its copies. The others add neither likes nor numbers."""
    paragraphs: tuple[str, ...]
    sentences: tuple[Sentence, ...]
    """The first few."""

    @property
    def likes(self) -> int:
        return max(0, self.comment.likes)

    @property
    def text(self) -> str:
        return " ".join(self.paragraphs)

    def posted(self) -> tuple[int, str]:
        """A key for posting order. Requests carry no times, but most platforms count ids up."""
        return len(self.comment.id), self.comment.id


def read_voices(comments: Sequence[ThreadComment]) -> tuple[list[Voice], str]:
    """The voices that may be quoted, the most liked first, and their language.

    Of a very long thread it reads the most liked comments and a fixed sample of the others.
    """
    ranked = sorted((c for c in comments if c.quotable), key=lambda c: (-c.likes, _lot(c), c.id))
    sampled = {c.id for c in sorted(ranked[_MOST_LIKED_READ:], key=_lot)[:_OTHERS_READ]}
    read = ranked[:_MOST_LIKED_READ] + [c for c in ranked[_MOST_LIKED_READ:] if c.id in sampled]
    heard = _Heard()
    cleaned = ((comment, _paragraphs(comment.text)) for comment in read)
    distinct = [(comment, texts) for comment, texts in cleaned if heard.is_new(" ".join(texts))]
    language = guess_language(" ".join(text for _, texts in distinct for text in texts))
    return [Voice(c, texts, _first_sentences(texts, language)) for c, texts in distinct], language


def _lot(comment: ThreadComment) -> int:
    """An arbitrary order, which a new comment does not disturb."""
    return zlib.crc32(comment.id.encode())


class _Heard:
    """Knows a copy whatever its case, numbers, marks or links, and with a few words changed."""

    def __init__(self) -> None:
        self._texts_by_shingle: dict[tuple[str, ...], list[int]] = defaultdict(list)
        self._sizes: list[int] = []

    def is_new(self, text: str) -> bool:
        words = _WORD.findall(text.casefold())
        starts = range(max(1, len(words) - _SHINGLE_WORDS + 1))
        shingles = {tuple(words[start : start + _SHINGLE_WORDS]) for start in starts}
        shared = Counter(n for shingle in shingles for n in self._texts_by_shingle[shingle])
        if not words or any(
            count >= _COPIED_SHARE * max(len(shingles), self._sizes[n])
            for n, count in shared.items()
        ):
            return False
        for shingle in shingles:
            self._texts_by_shingle[shingle].append(len(self._sizes))
        self._sizes.append(len(shingles))
        return True


@lru_cache(REMEMBERED_COMMENTS)
def _paragraphs(text: str) -> tuple[str, ...]:
    return tuple(own_paragraphs(text))


@lru_cache(REMEMBERED_COMMENTS)
def _first_sentences(paragraphs: tuple[str, ...], language: str) -> tuple[Sentence, ...]:
    return tuple(islice(_sentences(paragraphs, language), _MAX_SENTENCES))


def _sentences(paragraphs: Sequence[str], language: str) -> Iterator[Sentence]:
    for number, paragraph in enumerate(paragraphs):
        texts = split_sentences(paragraph, language)
        for index, text in enumerate(texts, start=1):
            yield Sentence(text, number, ends_paragraph=index == len(texts))
