"""Say why a title that a person wrote is poor."""

import re

from gistline.model_server.sentences import count_words, stop_words
from gistline.model_server.spelling import VERSION

_MIN_WORDS, _MAX_WORDS = 3, 18
_ENOUGH_WORDS = 5  # A shorter title passes only if nearly all of it is specific.
_MIN_BODY_WORDS = 30
_STEM_CHARS = 4
_TAGS = re.compile(r"^(?:\s*\[[^\]]{0,40}\]\s*:?)+")
_WORD = re.compile(r"[a-z]{3,}")
_VAGUE = re.compile(
    r"bugs?|issues?|problems?|errors?|question|help|please|urgent|broken|work(?:s|ing)?|doesn"
    r"|crash(?:es)?|fail(?:s|ed)?|wrong|feature|request|report"
)
_PLEA = re.compile(
    r"^(?:hi|hello|hey)\b[ ,!]+(?!world)|\b(?:please|pls|plz|someone|need) help\b|\bhelp me\b"
    r"|\bthank(?:s| you)\W*$|[?!]{2}\s*$",
    re.I,
)


def title_problems(title: str | None, body: str) -> list[str]:
    """The names of the checks that the title fails. Leading [tags] do not count as words."""
    if not title or not title.strip():
        return ["missing"]
    title = _TAGS.sub("", title).strip()
    length = count_words(title)
    words = _WORD.findall(title.lower())
    specific = [word for word in words if not _VAGUE.fullmatch(word)]
    telling = [word for word in specific if word not in stop_words("en")]
    text, facts = body.lower(), len(specific) + len(VERSION.findall(title))
    checks = {
        "too short": length < _MIN_WORDS
        or (title.isascii() and length < _ENOUGH_WORDS and facts < _MIN_WORDS),
        "too long": length > _MAX_WORDS,
        "has a URL": "://" in title,
        "vague": title.isascii() and not telling and len(specific) < len(words),
        "pleads or greets": bool(_PLEA.search(title)),
        "unrelated to the body": bool(telling)
        and len(text.split(maxsplit=_MIN_BODY_WORDS)) > _MIN_BODY_WORDS
        and not any(word[:_STEM_CHARS] in text for word in telling[:_MAX_WORDS]),
    }
    return [problem for problem, found in checks.items() if found]
