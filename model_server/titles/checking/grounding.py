"""Check that a title states no fact that its issue lacks."""

import re

_TOKEN = re.compile(r"[A-Za-z0-9_]+(?:(?:\.|::)[A-Za-z0-9_]+)*")
_FACT = re.compile(r"[\d_.:]|[a-z][A-Z]|[A-Z]{2}")
_IDENTIFIER = re.compile(r"[_.:]|[a-z][A-Z]")
_AFTER_NO_NUMBER, _BEFORE_NO_NUMBER = re.compile(r"(?<!\d)(?<!\d\.)"), re.compile(r"(?!\.?\d)")
_AFTER_NO_WORD, _BEFORE_NO_WORD = re.compile(r"(?<![A-Za-z0-9])"), re.compile(r"(?![A-Za-z0-9])")


def invented_facts(title: str, body: str) -> list[str]:
    """The versions, numbers, identifiers and error names in `title` that `body` does not hold.

    Case is ignored, but a match must be whole: 1.25.3 supports neither 1.25 nor 1.2 nor 25.
    """
    return [token for token in _TOKEN.findall(title) if _is_invented(token, body)]


def without_invented_facts(title: str, body: str) -> str:
    """For text taken from the body, in which dropping markup can fuse two words into a new name."""
    kept = _TOKEN.sub(lambda found: "" if _is_invented(found[0], body) else found[0], title)
    return " ".join(kept.split())


def spelled_as_in(body: str, title: str) -> str:
    """The title with each identifier in the letter case that the body gives it."""

    def respell(found: re.Match[str]) -> str:
        token = found[0]
        if token in body or not _IDENTIFIER.search(token):
            return token
        return _find(token, body) or token

    return _TOKEN.sub(respell, title)


def _is_invented(token: str, body: str) -> bool:
    return bool(_FACT.search(token)) and _find(token, body) is None


def _find(token: str, body: str) -> str | None:
    """Compiling a pattern for each token would take longer than the search."""
    before = _AFTER_NO_NUMBER if token[0].isdigit() else _AFTER_NO_WORD
    after = _BEFORE_NO_NUMBER if token[-1].isdigit() else _BEFORE_NO_WORD
    # A few other letters change their length in lower case, and would shift the places.
    lowered, wanted, at = body.encode("ascii", "replace").lower(), token.lower().encode(), -1
    while (at := lowered.find(wanted, at + 1)) >= 0:
        if before.match(body, at) and after.match(body, at + len(token)):
            return body[at : at + len(token)]
    return None
