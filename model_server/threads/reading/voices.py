"""Read a thread into its distinct voices. Copies of a comment are heard once."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress, islice
from typing import NamedTuple

from gistline.model_server.language import guess_language
from gistline.model_server.sentences import split_sentences
from gistline.model_server.threads.reading.cleaning import own_paragraphs
from gistline.model_server.threads.reading.copies import are_new
from gistline.schemas.inference import ThreadComment

REMEMBERED_COMMENTS = 50_000
"""For how many comments the work that depends on their text alone is kept."""

_MOST_LIKED_READ = 2_000
_OTHERS_READ = 1_000
_MAX_SENTENCES = 8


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
    cleaned = [(comment, _paragraphs(comment.text)) for comment in read]
    distinct = list(compress(cleaned, are_new([" ".join(texts) for _, texts in cleaned])))
    language = guess_language(" ".join(text for _, texts in distinct for text in texts))
    return [Voice(c, texts, _first_sentences(texts, language)) for c, texts in distinct], language


def _lot(comment: ThreadComment) -> int:
    """An arbitrary order, which a new comment does not disturb."""
    return zlib.crc32(comment.id.encode())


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
