"""Propose titles with BART on a CPU, by `model_server.bart`."""

from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from model_server.bart.beams import Rules
from model_server.bart.network import Bart, Body
from model_server.conversion import exported
from model_server.design import Design
from model_server.hardware import cores
from model_server.titles.candidates import Candidate
from model_server.titles.salience import SALIENCE_FILE
from model_server.titles.shortlist import body_tokens
from model_server.titles.tokens import Source, SubwordTokenizer
from schemas.inference import Quality

_BODIES_PER_SEARCH = 48
_MOST: dict[Quality, tuple[int, int]] = {"fast": (2, 96), "balanced": (4, 160)}
"""Beams, and tokens of the body. `best` has as many as the model's design."""


class BartProposer:
    def __init__(self, folder: Path, design: Design) -> None:
        path = exported(folder)
        self.threads = cores()
        self._design = design
        self._tokenizer = SubwordTokenizer(path, design)
        self._network = Bart(path)
        self._splices = (folder / SALIENCE_FILE).exists()  # Only a ranker can judge them.

    def propose(
        self, texts: Iterator[str], quality: Quality
    ) -> Iterator[tuple[int, list[Candidate]]]:
        search, sizes = self._design.search, self._design.tokenization
        tokenizer, vocabulary = self._tokenizer, self._tokenizer.vocabulary
        beams, longest = _MOST.get(quality, (search.beams, sizes.source_tokens))
        limits = search.min_tokens, sizes.target_tokens, search.no_repeat
        rules = Rules(min(beams, search.beams), *limits, vocabulary.end, quality != "best")
        sources: list[Source] = []

        def read(text: str) -> Body:
            source = tokenizer.source(text)
            source = source._replace(ids=[*source.ids[:-1][: longest - 1], vocabulary.end])
            sources.append(source)
            return Body(source.ids, [*body_tokens(source, tokenizer), vocabulary.end])

        for first in count(0, _BODIES_PER_SEARCH):
            bodies = map(read, islice(texts, _BODIES_PER_SEARCH))
            for place, done in self._network.search(bodies, vocabulary.prefix, rules):
                source, found = sources[first + place], done.ended
                yield (
                    first + place,
                    [
                        Candidate.scored(tokenizer.title(list(ids), source), x / (len(ids) + 1))
                        for x, ids, _ in (found + done.splices() if self._splices else found)
                    ],
                )
            if len(sources) < first + _BODIES_PER_SEARCH:
                return
