"""Take a title from the body's own words, for when the network cannot write one."""

import re
from itertools import accumulate, takewhile

from model_server.sentences import count_words, guess_language, split_sentences
from model_server.titles.candidates import is_whole, overlap, repeats_itself
from model_server.titles.preparation import PreparedBody

_MAX_WORDS = 16
_MAX_CHARS = 120
_MIN_WORDS = 3
_TELLING_WORDS = 4
_LINES_SEARCHED = 8
_MARKS = " .,;:。，；：、"
# Where a text may be cut, the best kind of place first: after a clause, before a phrase, after a
# word, after a character of a script that has no spaces.
_CUTS = [
    re.compile(r"(?<=[,;:.] )|(?<=[，；：。])|(?= (?:but |because |which |so that |[-–] |\())"),
    re.compile(r"(?= (?:and|or|when|while|if|after|that|in|on|at|for|from|with|by)\b)|(?<=、)"),
    re.compile(r"(?= )"),
    re.compile(r"(?<=[^\x00-\u0dff])"),
]


def extract_title(body: PreparedBody, language: str, hint: str = "") -> str:
    """The sentence or error most like `hint`, or else the first that says something."""
    sentences = [
        sentence.strip()
        for line in body.prose[:_LINES_SEARCHED]
        for sentence in split_sentences(line, language)
    ]
    telling = [sentence for sentence in sentences if count_words(sentence) >= _TELLING_WORDS]
    titles = map(shorten_to_title, [*telling, *filter(None, [body.error])] or [body.text])
    return max(titles, key=lambda title: overlap(title, hint))


def lead_sentence(body: PreparedBody) -> str:
    """The reporter's first sentence, however long: the baseline that a model has to beat."""
    line = body.prose[0] if body.prose else body.error or body.text
    return split_sentences(line, guess_language(line))[0].strip().rstrip(".。")


def shorten_to_title(text: str) -> str:
    """The longest start of the text that has a title's length and can stand as one."""
    text = text.strip().rstrip(_MARKS)
    fewest = min(_MIN_WORDS, count_words(text))
    starts = [
        start
        for cut in _CUTS
        for start in reversed(_fitting_starts(cut.split(text)))
        if count_words(start) >= fewest
    ]
    sound = (start for start in starts if is_whole(start) and not repeats_itself(start))
    return next(sound, starts[0] if starts else text[:_MAX_CHARS])


def _fitting_starts(parts: list[str]) -> list[str]:
    return list(takewhile(_fits, (start.rstrip(_MARKS) for start in accumulate(parts))))


def _fits(title: str) -> bool:
    return count_words(title) <= _MAX_WORDS and len(title) <= _MAX_CHARS
