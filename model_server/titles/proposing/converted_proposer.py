"""Propose titles with a seq2seq that CTranslate2 runs: on a GPU, or if it is no BART."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import ctranslate2

from gistline.model_server.conversion import converted
from gistline.model_server.design import Design
from gistline.model_server.hardware import device_options, gpus
from gistline.model_server.titles.proposing.candidates import Brief, Candidate
from gistline.model_server.titles.proposing.tokens import Source, SubwordTokenizer
from gistline.schemas.inference import Quality

_BODIES_PER_BATCH = 64 if gpus() else 12
_WIDTH_STEP = 32
_START, _END = "<s>", "</s>"


class ConvertedProposer:
    threads = 1

    def __init__(self, folder: Path, design: Design) -> None:
        path = converted(folder)
        self._design = design
        self._tokenizer = SubwordTokenizer(path, design)
        self._network = ctranslate2.Translator(str(path), **device_options())

    def propose(self, briefs: Iterator[Brief], _: Quality) -> Iterable[tuple[int, list[Candidate]]]:
        texts = [brief.text for brief in briefs]
        # In int8, the width that a body is padded to changes about one title in seven. So a body
        # always runs at the same width: its own length, rounded up.
        by_width: dict[int, dict[str, list[str]]] = defaultdict(dict)
        sources = {text: self._tokenizer.source(text) for text in texts}
        for text, source in sources.items():
            tokens = list(map(self._tokenizer.piece, source.ids))
            by_width[math.ceil(len(tokens) / _WIDTH_STEP) * _WIDTH_STEP][text] = tokens
        running: dict[str, Any] = {}
        for width in sorted(by_width, reverse=True):
            group = list(by_width[width])
            for start in range(0, len(group), _BODIES_PER_BATCH):
                batch = group[start : start + _BODIES_PER_BATCH]
                results = self._search([by_width[width][text] for text in batch], width)
                running.update(zip(batch, results, strict=False))
        return enumerate(self._candidates(running[text].result(), sources[text]) for text in texts)

    def _search(self, bodies: list[list[str]], width: int) -> Any:
        """Start a beam search. If no body is `width` long, a filler at the end sets the padding."""
        search = self._design.search
        shortest = search.min_tokens + 1  # CTranslate2 counts the start token.
        prefixes = [[_START]] * len(bodies)
        if max(map(len, bodies)) < width:
            bodies = [*bodies, [_START] * width]
            prefixes.append([_START] * shortest + [_END])  # It ends as soon as it may.
        return self._network.translate_batch(
            bodies,
            target_prefix=prefixes,
            asynchronous=True,
            beam_size=search.beams,
            num_hypotheses=search.beams,
            length_penalty=1,  # A score is then the mean log-probability of a token.
            no_repeat_ngram_size=search.no_repeat,
            min_decoding_length=shortest,
            max_decoding_length=self._design.tokenization.target_tokens + 2,
            return_scores=True,
            return_end_token=True,
        )

    def _candidates(self, result: Any, source: Source) -> list[Candidate]:
        tokenizer = self._tokenizer
        return [
            Candidate.scored(tokenizer.title(tokenizer.ids_of(tokens), source), score)
            for tokens, score in zip(result.hypotheses, result.scores, strict=True)
            if tokens[-1] == _END  # Otherwise the length limit cut it off.
        ]
