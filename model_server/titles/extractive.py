"""Take a title from the body's own words, for when the network cannot write one."""

import re

from model_server.sentences import count_words, split_sentences
from model_server.titles.preparation import PreparedBody

_MAX_WORDS = 16
_MAX_CHARS = 120
_MIN_WORDS = 3
_LINES_SEARCHED = 8
_CLAUSE = re.compile(r".+?(?:[,;:] |[，；：]|$)")


def extract_title(body: PreparedBody, language: str) -> str:
    """The first sentence that says something, or else the error, cut at a clause if it is long."""
    sentences = [
        sentence.strip()
        for line in body.prose[:_LINES_SEARCHED]
        for sentence in split_sentences(line, language)
    ]
    telling = (sentence for sentence in sentences if count_words(sentence) >= _MIN_WORDS)
    return shorten_to_title(next(telling, None) or body.error or body.text)


def shorten_to_title(text: str) -> str:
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
