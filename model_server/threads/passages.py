"""Split comments into sentences, and list the passages that could be quoted from them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from model_server.sentences import count_words, split_sentences
from model_server.threads.cleaning import GAP
from model_server.threads.readability import is_finished, is_quotable, readability
from schemas.inference import ThreadComment

_MAX_SENTENCES = 8
_MAX_PASSAGE_SENTENCES = 3
_MIN_PASSAGE_WORDS = 3
_MIN_ECHO_CHARS = 20


class Sentence(NamedTuple):
    text: str
    paragraph: int
    ends_paragraph: bool


@dataclass(frozen=True, slots=True)
class Voice:
    """One text, and the comments that say exactly it: copies are heard once."""

    comments: list[ThreadComment]
    """The most liked first."""
    sentences: list[Sentence]
    letters: str
    """The text without case, spaces or punctuation, for finding it inside another."""

    @property
    def likes(self) -> int:
        return sum(max(0, comment.likes) for comment in self.comments)


class Passage(NamedTuple):
    text: str
    voice: int
    sentences: slice
    readability: float


def gather_voices(comments: list[tuple[ThreadComment, list[str]]], language: str) -> list[Voice]:
    """From comments and their cleaned paragraphs to the distinct texts, in the same order."""
    voices: dict[str, Voice] = {}
    for comment, paragraphs in comments:
        letters = _letters(" ".join(paragraphs))
        if letters in voices:
            voices[letters].comments.append(comment)
        elif letters:
            sentences = list(islice(_sentences(paragraphs, language), _MAX_SENTENCES))
            voices[letters] = Voice([comment], sentences, letters)
    return list(voices.values())


def find_passages(
    voices: list[Voice], article: str, language: str, *, searched: int, max_words: int
) -> list[Passage]:
    """Each quotable run of whole sentences in the first `searched` voices.

    A sentence that also stands in the article or in another comment may be an unmarked quotation.
    Which side is the original is not known, so it is quoted from neither.
    """
    everything = "\n".join([_letters(article), *(voice.letters for voice in voices)])
    passages = []
    for index, voice in enumerate(voices[:searched]):
        echoed = [
            len(letters) >= _MIN_ECHO_CHARS
            and everything.count(letters) > voice.letters.count(letters)
            for letters in (_letters(sentence.text) for sentence in voice.sentences)
        ]
        for span in _spans(voice.sentences):
            run = voice.sentences[span]
            text = "".join(sentence.text for sentence in run).strip()
            if (
                not any(echoed[span])
                and _MIN_PASSAGE_WORDS <= count_words(text) <= max_words
                and (run[-1].ends_paragraph or is_finished(text, language))
                and is_quotable(text)
            ):
                is_reply = voice.comments[0].parent_id is not None or any(echoed[: span.start])
                score = readability(
                    text, language, opens_comment=span.start == 0, is_reply=is_reply
                )
                passages.append(Passage(text, index, span, score))
    return passages


def _sentences(paragraphs: list[str], language: str) -> Iterator[Sentence]:
    for number, paragraph in enumerate(paragraphs):
        texts = split_sentences(paragraph, language)
        for index, text in enumerate(texts, start=1):
            yield Sentence(text, number, ends_paragraph=index == len(texts))


def _spans(sentences: list[Sentence]) -> Iterator[slice]:
    for start, first in enumerate(sentences):
        for stop, last in enumerate(sentences[start : start + _MAX_PASSAGE_SENTENCES], start + 1):
            if last.paragraph == first.paragraph:
                yield slice(start, stop)


def _letters(text: str) -> str:
    return re.sub(rf"[\W_{GAP}]+", "", text.casefold())
