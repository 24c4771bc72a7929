"""Undo the escapes in users' text, at a cost that no text can raise."""

import html
import re
import unicodedata
from typing import Literal

# Colours and cursor moves, a window's title or a link's target, and the two-character codes.
_TERMINAL_CODE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]{0,60}[ -/]{0,4}[@-~]|\x1b\][^\x07\x1b\n]{0,2100}(?:\x07|\x1b\\)"
    r"|\x1b[ -/]{0,4}[0-~]"
)
_ENDLESS_REFERENCE = re.compile(r"&#\d{9,}")  # `html.unescape` raises on a few thousand digits.
_PIECE = 256


def unescaped(text: str) -> str:
    """With HTML's character references resolved."""
    return html.unescape(_ENDLESS_REFERENCE.sub("\ufffd", text))


def without_terminal_codes(text: str) -> str:
    return _TERMINAL_CODE.sub("", text)


def normalized(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """A long word goes in pieces, since sorting a run of accents takes the square of its length."""
    if text.isascii():
        return text
    pieces = re.findall(rf"\s|\S{{1,{_PIECE}}}", text)
    return "".join([unicodedata.normalize(form, piece) for piece in pieces])
