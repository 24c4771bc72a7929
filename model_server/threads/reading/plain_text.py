"""The thesis's text cleaning (its section 3.1.1): what a thread network reads and writes."""

import re
import unicodedata

from gistline.model_server.sentences import count_words
from gistline.model_server.threads.reading.cleaning import own_paragraphs

_MIN_WORDS = 5
_LAUGHTER = re.compile(
    r"\b(?:a?(?:h[ae]){2,}h?|[aj]?(?:j+[aeis]+){2,}j*|l+o+l+(?:ol)*|lmf?ao+|rofl|xd+)\b[,.!]*|[ㅋㅎ]{2,}",
    re.I,
)
_REPEATED_MARKS = re.compile(r"([.,;:!?¿¡-])[.,;:!?¿¡-]+")
_SYMBOLS = re.compile(r"[|*_~^`#<>\\{}\u200d\ufe0f]")


def plain_text(text: str) -> str:
    """Without markup, quotations, mentions, links, symbols, laughter and repeated punctuation."""
    text = " ".join(own_paragraphs(text))
    text = "".join(" " if unicodedata.category(c) in ("So", "Sk") else c for c in text)
    text = _LAUGHTER.sub(" ", _SYMBOLS.sub(" ", text))
    return " ".join(_REPEATED_MARKS.sub(r"\1", text).split())


def plain_comment(text: str) -> str:
    """Empty if fewer than five words are left."""
    text = plain_text(text)
    return text if count_words(text) >= _MIN_WORDS else ""
