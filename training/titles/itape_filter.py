"""The rules by which iTAPE (Chen et al. 2020) keeps an issue as a training pair."""

import re
from difflib import SequenceMatcher

_BODY_TOKENS = range(30, 301)
_TITLE_WORDS = range(5, 16)
_MIN_SHARED = 0.3
_MAX_COPIED = 0.7

_NOT_PROSE = re.compile(
    r"```.*?```|!?\[[^\[\]\n]*\]\([^()\n]*\)|\b(?:https?|ftp)://\S+",  # Code, images and links.
    re.S,
)
_UNTICKED = re.compile(r"^ *[-*] \[ \].*", re.M)
_HTML_TAG = re.compile(r"<[^<>]+>")
_TOKEN = re.compile(r"\w+(?:[.'/-]\w+)*|\.{2,}|[^\w\s]")


def passes_itape_filter(title: str, body: str) -> bool:
    """Whether a title, without its leading tags, sums up its body and does not merely quote it."""
    text = _UNTICKED.sub("", _NOT_PROSE.sub(" _ ", body))
    body_tokens = _TOKEN.findall(text.lower())
    if len(body_tokens) not in _BODY_TOKENS or _HTML_TAG.search(text):
        return False
    words = [token for token in _TOKEN.findall(title.lower()) if re.match(r"\w", token)]
    if len(words) not in _TITLE_WORDS or "://" in title:
        return False
    body_words = [token for token in body_tokens if re.match(r"\w", token)]
    shared = sum(word in body_words for word in words)
    copied = SequenceMatcher(None, words, body_words, autojunk=False).find_longest_match().size
    return shared / len(words) > _MIN_SHARED and copied / len(words) < _MAX_COPIED
