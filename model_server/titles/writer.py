"""Write titles with a CTranslate2 seq2seq model."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import ctranslate2

from model_server.conversion import converted, device_options
from model_server.sentences import count_words, guess_language
from model_server.titles.candidates import Candidate, by_agreement, usable
from model_server.titles.extractive import extract_title, shorten_to_title
from model_server.titles.preparation import PreparedBody, prepare_body
from model_server.titles.tokens import TitleTokenizer
from schemas.inference import TitleReply, TitleRequest

_BEAMS = 4
_BODIES_PER_BATCH = 12
_WIDTH_STEP = 32
_MIN_TITLE_TOKENS, _MAX_TITLE_TOKENS = 5, 40
_MIN_BODY_WORDS = 2
_MIN_WORDS_TO_REWRITE = 6
_START, _END = "<s>", "</s>"


class TitleWriter:
    def __init__(self, folder: Path) -> None:
        path = converted(folder)
        self._tokenizer = TitleTokenizer(path)
        self._network = ctranslate2.Translator(str(path), **device_options())

    def write(self, requests: list[TitleRequest]) -> list[TitleReply]:
        bodies = [prepare_body(request.body) for request in requests]
        replies = [_without_network(r.body, body) for r, body in zip(requests, bodies, strict=True)]
        proposals = iter(
            self._propose([b.text for b, reply in zip(bodies, replies, strict=True) if not reply])
        )
        return [
            reply or _choose(next(proposals), request.body, body)
            for request, body, reply in zip(requests, bodies, replies, strict=True)
        ]

    def _propose(self, texts: list[str]) -> list[list[Candidate]]:
        # In int8, the width that a body is padded to changes about one title in seven. So a body
        # always runs at the same width: its own length, rounded up.
        by_width: dict[int, dict[str, list[str]]] = defaultdict(dict)
        for text in texts:
            tokens = self._tokenizer.tokens(text)
            by_width[math.ceil(len(tokens) / _WIDTH_STEP) * _WIDTH_STEP][text] = tokens
        running: dict[str, Any] = {}
        for width in sorted(by_width, reverse=True):
            group = list(by_width[width])
            for start in range(0, len(group), _BODIES_PER_BATCH):
                batch = group[start : start + _BODIES_PER_BATCH]
                results = self._search([by_width[width][text] for text in batch], width)
                running.update(zip(batch, results, strict=False))
        return [self._candidates(running[text].result()) for text in texts]

    def _search(self, bodies: list[list[str]], width: int) -> Any:
        """Start a beam search. If no body is `width` long, a filler at the end sets the padding."""
        prefixes = [[_START]] * len(bodies)
        if max(map(len, bodies)) < width:
            bodies = [*bodies, [_START] * width]
            prefixes.append([_START] * _MIN_TITLE_TOKENS + [_END])  # It ends as soon as it may.
        return self._network.translate_batch(
            bodies,
            target_prefix=prefixes,
            asynchronous=True,
            beam_size=_BEAMS,
            num_hypotheses=_BEAMS,
            length_penalty=1,  # A score is then the mean log-probability of a token.
            no_repeat_ngram_size=4,
            min_decoding_length=_MIN_TITLE_TOKENS,
            max_decoding_length=_MAX_TITLE_TOKENS,
            return_scores=True,
            return_end_token=True,
        )

    def _candidates(self, result: Any) -> list[Candidate]:
        return [
            Candidate(self._tokenizer.text(tokens), round(math.exp(min(0, score)), 3))
            for tokens, score in zip(result.hypotheses, result.scores, strict=True)
            if tokens[-1] == _END  # Otherwise the length limit cut it off.
        ]


def _without_network(raw: str, body: PreparedBody) -> TitleReply | None:
    if not raw.strip():
        return TitleReply(status="skipped", reason="the body is empty")
    words = count_words(body.text)
    if words < _MIN_BODY_WORDS and not body.error:
        reason = "the body says nothing beyond markup, symbols or an unfilled template"
        return TitleReply(status="skipped", reason=reason)
    language = guess_language(" ".join(body.prose))
    if language != "en":
        return _extracted(extract_title(body, language), "the body is not in English")
    if body.error and not body.prose:
        return _extracted(shorten_to_title(body.error), "the body is only a log")
    if words < _MIN_WORDS_TO_REWRITE:
        return _extracted(shorten_to_title(body.text), "the body is as short as a title")
    return None


def _choose(proposals: list[Candidate], raw: str, body: PreparedBody) -> TitleReply:
    candidates = usable(by_agreement(proposals), raw)
    if not candidates:
        hint = proposals[0].title if proposals else body.error or ""
        return _extracted(extract_title(body, "en", hint), "no written title passed the checks")
    best, *others = candidates
    return TitleReply(
        title=best.title, confidence=best.confidence, alternatives=[c.title for c in others]
    )


def _extracted(title: str, why: str) -> TitleReply:
    return TitleReply(title=title, confidence=0.0, reason=f"taken from the body: {why}")
