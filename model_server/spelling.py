"""Recognise the names that people coin, and give lower-cased tokens their spelling back."""

import re
from collections.abc import Sequence

VERSION = re.compile(r"(?<![\w.])[vV]?\d+(?:\.\d+)+(?:-?[A-Za-z]+\d*)?(?!\w)")
IDENTIFIER = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}|\w_\w|\w\w(?:\.|::)[A-Za-z]\w")
TOKEN = re.compile(r"\w+(?:(?:[.'’-]|::)\w+)*|[^\w\s]")


def respell(tokens: Sequence[str], body: str) -> str:
    """The tokens as a title, with their case and spacing as in the body."""
    spellings: dict[str, str] = {}
    for word in TOKEN.findall(body):
        if word.islower() or word.lower() not in spellings:
            spellings[word.lower()] = word
    lowered = body.lower()
    title = ""
    for before, token in zip(["(", *tokens], tokens, strict=False):
        beside_mark = not (before[-1].isalnum() and token[0].isalnum())
        joined = beside_mark and (before + token).lower() in lowered and before not in ",;"
        space = "" if joined or before in "([" or token in ",;:?!)]" else " "
        title += space + (spellings.get(token, token) if token.islower() else token)
    return title
