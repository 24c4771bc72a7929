"""Check that a title states no fact that its issue lacks."""

import re

_TOKEN = re.compile(r"[A-Za-z0-9_]+(?:(?:\.|::)[A-Za-z0-9_]+)*")
_FACT = re.compile(r"[\d_.:]|[a-z][A-Z]|[A-Z]{2}")


def invented_facts(title: str, body: str) -> list[str]:
    """The versions, numbers, identifiers and error names in `title` that `body` does not hold.

    Case is ignored, but a match must be whole: a body that says 1.25 does not support 1.2 or 25.
    """
    return [
        token for token in _TOKEN.findall(title) if _FACT.search(token) and not _occurs(token, body)
    ]


def _occurs(token: str, body: str) -> bool:
    before = r"(?<!\d)(?<!\d\.)" if token[0].isdigit() else r"(?<![A-Za-z0-9])"
    after = r"(?!\d)" if token[-1].isdigit() else r"(?![A-Za-z0-9])"
    return re.search(before + re.escape(token) + after, body, re.I) is not None
