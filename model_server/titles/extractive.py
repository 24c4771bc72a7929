"""Take a title from the body's own words, for when the network cannot write one."""

import re

from model_server.sentences import count_words, split_sentences
from model_server.titles.candidates import overlap
from model_server.titles.preparation import PreparedBody

_MAX_WORDS = 16
_MAX_CHARS = 120
_MIN_WORDS = 3
_TELLING_WORDS = 4
_LINES_SEARCHED = 8
_CLAUSE = re.compile(r".+?(?:[,;:] |[，；：]|$)")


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


def shorten_to_title(text: str) -> str:
    """The text, cut after a clause, or failing that a word, if it is too long for a title."""
    title = _longest_start(_CLAUSE.findall(text))
    if count_words(title) < _MIN_WORDS:
        title = _longest_start(re.findall(r"\S+\s*", text)) or _longest_start(list(text))
    return title.strip().rstrip(".,;:。，；：").strip()


def _longest_start(parts: list[str]) -> str:
    start = ""
    for part in parts:
        if count_words(start + part) > _MAX_WORDS or len(start + part) > _MAX_CHARS:
            break
        start += part
    return start
