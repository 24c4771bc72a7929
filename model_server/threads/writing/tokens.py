"""From a thread to token ids and their social attention. Training and serving both use this."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tokenizers import decoders

from gistline.model_server.design import Design
from gistline.model_server.sentences import split_sentences
from gistline.model_server.spelling import respell
from gistline.model_server.vocabulary import load_subwords, vocabulary_of

_THESIS_SEPARATOR = "[unused10]"
_SEPARATOR = " |"  # For a vocabulary with no spare token. Cleaning takes it out of the text.


class Encoded(NamedTuple):
    ids: list[int]
    likes: int


class Source(NamedTuple):
    ids: list[int]
    weights: list[float]
    """The social attention of each token."""


def social_attention(likes: Sequence[int]) -> list[float]:
    """The thesis's section 3.2, with one added so that it holds for a thread with no likes."""
    counts = [max(0, count) + 1 for count in likes]
    return [math.sqrt(count / max(counts)) for count in counts]


class ThreadTokenizer:
    def __init__(self, base: Path, design: Design) -> None:
        self._tokenizer = load_subwords(base)
        self._design = design
        self.vocabulary = vocabulary_of(self._tokenizer, design.architecture)
        self._separator = (
            self._tokenizer.token_to_id(_THESIS_SEPARATOR) or self._ids(_SEPARATOR)[-1]
        )
        self._is_wordpiece = isinstance(self._tokenizer.decoder, decoders.WordPiece)

    def text_ids(self, text: str, language: str) -> list[int]:
        """As many whole sentences of a cleaned title or comment as it has room for."""
        room = self._design.discussion.comment_tokens
        ids: list[int] = []
        for sentence in split_sentences(text, language):
            more = self._ids(f" {sentence.strip()}")
            if len(ids) + len(more) > room:
                return ids or more[:room]
            ids += more
        return ids

    def fitting(self, title: list[int], comments: Iterable[Encoded]) -> list[Encoded]:
        """The first comments, as far as the source has room."""
        room = self._design.tokenization.source_tokens - len(title) - 2
        kept = []
        for comment in comments:
            if (room := room - len(comment.ids) - 1) < 0:
                break
            kept.append(comment)
        return kept

    def source(self, title: list[int], comments: Sequence[Encoded]) -> Source:
        ids = [self.vocabulary.prefix[-1], *title]
        weights = [1.0] * len(ids)
        attention = social_attention([comment.likes for comment in comments])
        for comment, weight in zip(comments, attention, strict=True):
            ids += [self._separator, *comment.ids]
            weights += [weight] * (1 + len(comment.ids))
        return Source([*ids, self.vocabulary.end], [*weights, 1.0])

    def target(self, title: list[int], comments: Sequence[Encoded]) -> list[int]:
        """The thesis's section 3.3, with the tokens that start and end it."""
        parts = [title] * self._design.discussion.title_in_target + [c.ids for c in comments]
        joined = [number for part in parts for number in (self._separator, *part)][1:]
        return [*self.vocabulary.prefix, *joined, self.vocabulary.end]

    def texts(self, written: list[int], read: str) -> list[str]:
        """What the network wrote, split at the separators. `read` lends its spacing."""
        parts: list[list[int]] = [[]]
        for number in written:
            if number == self._separator:
                parts.append([])
            else:
                parts[-1].append(number)
        texts = [self._tokenizer.decode(part, skip_special_tokens=True) for part in parts]
        return [
            respell(t.split(), read) if self._is_wordpiece else " ".join(t.split()) for t in texts
        ]

    @cached_property
    def word_starts(self) -> frozenset[int]:
        pieces = self._tokenizer.get_vocab().items()
        if self._is_wordpiece:
            return frozenset(number for piece, number in pieces if not piece.startswith("##"))
        return frozenset(number for piece, number in pieces if piece.startswith(("Ġ", "▁")))

    def _ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)
