"""Say why a title that a person wrote is poor."""

import re

from model_server.sentences import count_words, stop_words

_MIN_WORDS, _MAX_WORDS = 3, 25
_MIN_BODY_WORDS = 30
_STEM_CHARS = 4
_WORD = re.compile(r"[a-z]{3,}")
_VAGUE = frozenset(
    [
        "bug",
        "bugs",
        "issue",
        "issues",
        "problem",
        "problems",
        "error",
        "errors",
        "question",
        "help",
        "please",
        "urgent",
        "broken",
        "work",
        "works",
        "working",
        "doesn",
        "crash",
        "crashes",
        "fail",
        "fails",
        "failed",
        "wrong",
        "feature",
        "request",
        "report",
    ]
)


def title_problems(title: str | None, body: str) -> list[str]:
    """Zero or more of: missing, too short, too long, has a URL, vague, unrelated to the body."""
    if not title or not title.strip():
        return ["missing"]
    words = _WORD.findall(title.lower())
    telling = [word for word in words if word not in _VAGUE and word not in stop_words("en")]
    text = body.lower()
    checks = {
        "too short": count_words(title) < _MIN_WORDS,
        "too long": count_words(title) > _MAX_WORDS,
        "has a URL": "://" in title,
        "vague": title.isascii() and not telling and not _VAGUE.isdisjoint(words),
        "unrelated to the body": bool(telling)
        and len(text.split(maxsplit=_MIN_BODY_WORDS)) > _MIN_BODY_WORDS
        and not any(word[:_STEM_CHARS] in text for word in telling),
    }
    return [problem for problem, found in checks.items() if found]
