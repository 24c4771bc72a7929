"""Draft a comment's point with BART, on the runtime that also writes titles."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from model_server.bart.beams import Rules
from model_server.bart.network import Bart, Body
from model_server.conversion import exported
from model_server.manifest import read_manifest
from model_server.points.brief import Brief
from model_server.remembering import Remembered
from model_server.titles.shortlist import body_tokens
from model_server.titles.tokens import SubwordTokenizer

_REMEMBERED_COMMENTS = 50_000
_COMMENTS_PER_SEARCH = 4


class Draft(NamedTuple):
    text: str
    likelihood: float = 0.0
    """The mean log-probability of its tokens."""


class PointWriter:
    def __init__(self, folder: Path, beams: int | None = None) -> None:
        path, design = exported(folder), read_manifest(folder).design
        self.drafts = Remembered(self._write, _REMEMBERED_COMMENTS, _COMMENTS_PER_SEARCH).answers
        """For each brief, the likeliest first."""
        self._tokenizer = SubwordTokenizer(path, design)
        self._network = Bart(path)
        search, end = design.search, self._tokenizer.vocabulary.end
        limits = search.min_tokens, design.tokenization.target_tokens, search.no_repeat
        self._rules = Rules(beams or search.beams, *limits, end, prunes=True)

    def _write(self, briefs: Sequence[Brief]) -> list[list[Draft]]:
        tokenizer, vocabulary = self._tokenizer, self._tokenizer.vocabulary
        sources = [tokenizer.source(brief.source()) for brief in briefs]
        bodies = (Body(s.ids, [*body_tokens(s, tokenizer), vocabulary.end]) for s in sources)
        searches = dict(self._network.search(bodies, vocabulary.prefix, self._rules))
        return [
            sorted(
                (
                    Draft(tokenizer.title(list(ids), source), likelihood / (len(ids) + 1))
                    for _, likelihood, ids, _ in searches[place].ended
                ),
                key=lambda draft: -draft.likelihood,
            )
            for place, source in enumerate(sources)
        ]
