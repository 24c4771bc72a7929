"""Check that each sentence which a network wrote is supported by one comment."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from gistline.model_server.sentences import split_sentences, stop_words
from gistline.model_server.threads.reading.readability import is_offensive, is_quotable
from gistline.model_server.threads.reading.voices import Voice

_MIN_WORDS = 3
_MIN_KEPT = 0.8  # Of the written sentence's words, in order.
_MIN_COVERED = 0.7  # Of the original's. A clause cut from its condition may say the opposite.
_WORD = re.compile(r"\d+(?:[.,]\d+)*%?|[^\W_]+(?:['’][^\W_]+)?")
_NEGATION = re.compile(
    r"no|not|never|nor|neither|none|nobody|nothing|cannot|without|hardly|\w+n't|dont|cant|wont"
    r"|ni|nunca|jamás|nadie|nada|ning[uú]n[oa]?|tampoco|sin|안|못|[^\W않없]*[않없]\w*"
)


class Statement(NamedTuple):
    written: str
    voice: int
    passage: str
    """The comment's own words that support it."""


def ground(written: str, voices: Sequence[Voice], language: str) -> Statement | None:
    """The first sentences of `written`, as far as one comment supports them in a row."""
    sentences = split_sentences(written, language)
    best: Statement | None = None
    for number, voice in enumerate(voices):
        for run in _runs(voice):
            count = 0
            for sentence, original in zip(sentences, run, strict=False):
                if not supports(original, sentence, language):
                    break
                count += 1
            found = Statement(
                "".join(sentences[:count]).strip(), number, "".join(run[:count]).strip()
            )
            if count and len(found.written) > len(best.written if best else ""):
                best = found if _is_printable(found, language) else best
    return best


def supports(original: str, written: str, language: str) -> bool:
    """Whether `written` only rewords: the same words in the same order, but for a few small ones.

    So no name, number or other content word is new or moved, and no negation comes or goes.
    """
    ours, theirs = _words(written), _words(original)
    if len(ours) < _MIN_WORDS:
        return ours == theirs
    if len(set(ours) & set(theirs)) < _MIN_KEPT * len(set(ours)):
        return False
    blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    matched = {place for block in blocks for place in range(block.a, block.a + block.size)}
    spelled = _WORD.findall(written)
    return (
        ours[-1:] == theirs[-1:]  # Otherwise it broke off.
        and len(matched) >= max(_MIN_KEPT * len(ours), _MIN_COVERED * len(theirs))
        and all(
            word.isalpha()
            and word in stop_words(language)
            and (place == 0 or spelled[place].islower())
            for place, word in enumerate(ours)
            if place not in matched
        )
        and list(filter(_NEGATION.fullmatch, ours)) == list(filter(_NEGATION.fullmatch, theirs))
    )


def _runs(voice: Voice) -> Iterator[list[str]]:
    """From each sentence to the end of its paragraph."""
    for start, first in enumerate(voice.sentences):
        yield [s.text for s in voice.sentences[start:] if s.paragraph == first.paragraph]


def _is_printable(statement: Statement, language: str) -> bool:
    return (
        len(_words(statement.written)) >= _MIN_WORDS
        and is_quotable(statement.written)
        and is_quotable(statement.passage)
        and not is_offensive(statement.passage, language)
    )


def _words(text: str) -> list[str]:
    return [word.lower().replace("’", "'") for word in _WORD.findall(text)]
