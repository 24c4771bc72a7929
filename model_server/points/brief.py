"""What a writer is told about a comment. Training and serving both use this."""

import re
from typing import NamedTuple, Self

from gistline.model_server.sentences import first_words
from gistline.model_server.threads.reading.cleaning import GAP, own_paragraphs

COMMENT_WORDS = 150

NO_POINT = "Nothing"
"""What the shipped network writes for a comment that has no view to print."""

_TASK = "State the comment's view."
_GAP = re.compile(rf" ?\({GAP}\)?|{GAP}")  # A link's address takes its closing bracket with it.
_HEADLINE_WORDS = 24
_PARENT_WORDS = 30


class Brief(NamedTuple):
    headline: str
    parent: str
    """The comment that it answers, if that may be read."""
    comment: str

    @classmethod
    def of(cls, headline: str | None, parent: str | None, comment: str) -> Self:
        """From texts as they were posted."""
        return cls.of_own_words(headline, parent, " ".join(own_paragraphs(comment)))

    @classmethod
    def of_own_words(cls, headline: str | None, parent: str | None, cleaned: str) -> Self:
        return cls(
            short_headline(headline),
            opening(" ".join(own_paragraphs(parent or "")), _PARENT_WORDS),
            opening(cleaned, COMMENT_WORDS),
        )

    def source(self) -> str:
        """As the shipped network reads it."""
        parent = f"Reply to: {self.parent} " if self.parent else ""
        return f"{_TASK} Headline: {self.headline} {parent}Comment: {self.comment}"


def short_headline(headline: str | None) -> str:
    return first_words(headline or "", _HEADLINE_WORDS)


def opening(cleaned: str, words: int) -> str:
    return first_words(_GAP.sub(" ", cleaned), words)
