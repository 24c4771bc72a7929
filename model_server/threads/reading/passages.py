"""List the passages that could be quoted from a thread."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from gistline.model_server.sentences import count_words
from gistline.model_server.threads.reading.cleaning import GAP
from gistline.model_server.threads.reading.readability import (
    is_finished,
    is_offensive,
    is_quotable,
    readability,
)
from gistline.model_server.threads.reading.voices import REMEMBERED_COMMENTS, Sentence, Voice

_MOST_LIKED_SEARCHED = 300
_OTHERS_SEARCHED = 100
_MAX_PASSAGE_SENTENCES = 5
_MIN_PASSAGE_WORDS = 3
_MAX_PASSAGE_WORDS = 60
_MIN_ECHO_CHARS = 20


class Passage(NamedTuple):
    text: str
    voice: int
    sentences: slice
    readability: float


class Passages:
    """A sentence that also stands in the article or in another comment may be a quotation.

    Which side is the original is not known, so with `among_voices` it is quoted from neither.
    """

    def __init__(
        self, voices: list[Voice], article: str, language: str, *, among_voices: bool = True
    ) -> None:
        self._voices, self._language = voices, language
        self._letters = [echoable(voice.text) if among_voices else "" for voice in voices]
        self._everything = "\n".join([echoable(article), *self._letters])

    def of(self, index: int, max_words: int) -> list[Passage]:
        """Each quotable run of whole sentences in one voice."""
        voice = self._voices[index]
        echoed = tuple(
            letters != "" and self._everything.count(letters) > self._letters[index].count(letters)
            for letters in (echoable(sentence.text) for sentence in voice.sentences)
        )
        is_reply = voice.comment.parent_id is not None
        runs = _quotable_runs(voice.comment.text, voice.sentences, echoed, is_reply, self._language)
        return [
            Passage(text, index, span, score)
            for text, span, score in runs
            if count_words(text) <= max_words
        ]


def find_passages(
    voices: list[Voice], article: str, language: str, *, max_words: int
) -> list[Passage]:
    """Of the most liked voices, and of some of the others.

    Sentences that several comments have are quoted only if the thread has nothing else.
    """
    places = range(len(voices))
    others = places[_MOST_LIKED_SEARCHED:]
    searched = *places[:_MOST_LIKED_SEARCHED], *others[:: 1 + len(others) // _OTHERS_SEARCHED]
    for among_voices in (True, False):
        passages = Passages(voices, article, language, among_voices=among_voices)
        if found := [passage for index in searched for passage in passages.of(index, max_words)]:
            return found
    return []


@lru_cache(REMEMBERED_COMMENTS // 2)
def _quotable_runs(
    comment: str,
    sentences: tuple[Sentence, ...],
    echoed: tuple[bool, ...],
    is_reply: bool,
    language: str,
) -> list[tuple[str, slice, float]]:
    """Each with its place among the sentences, and its readability."""
    written = " ".join(comment.split())
    runs = []
    for span in _spans(sentences):
        run = sentences[span]
        text = "".join(s.text + " " * s.ends_paragraph for s in run).strip()
        if (
            not any(echoed[span])
            and _MIN_PASSAGE_WORDS <= count_words(text) <= _MAX_PASSAGE_WORDS
            and _is_one_stretch(run, text, written, language)
            and (run[-1].ends_paragraph or is_finished(text, language))
            and is_quotable(text)
            and not is_offensive(text, language)
        ):
            answers = is_reply or any(echoed[: span.start])
            score = readability(text, language, opens_comment=span.start == 0, is_reply=answers)
            runs.append((text, span, score))
    return runs


def _spans(sentences: Sequence[Sentence]) -> Iterator[slice]:
    for start in range(len(sentences)):
        for stop in range(start + 1, min(len(sentences), start + _MAX_PASSAGE_SENTENCES) + 1):
            yield slice(start, stop)


def _is_one_stretch(run: Sequence[Sentence], text: str, written: str, language: str) -> bool:
    """A passage may cross a paragraph break after a full stop, if nothing was cleaned out there."""
    broken = [sentence.text for sentence in run[:-1] if sentence.ends_paragraph]
    return not broken or (text in written and all(is_finished(t, language) for t in broken))


@lru_cache(2 * REMEMBERED_COMMENTS)
def echoable(text: str) -> str:
    """Its letters, by which a quotation is found. Empty if they could recur by chance."""
    letters = re.sub(rf"[\W_{GAP}]+", "", text.casefold())
    return letters if len(letters) >= _MIN_ECHO_CHARS else ""
