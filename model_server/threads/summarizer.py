"""Summarize a thread by its viewpoints."""

from pathlib import Path

import numpy as np

from model_server.sentences import guess_language
from model_server.threads.cleaning import GAP, own_paragraphs
from model_server.threads.composition import FRAME_WORDS, compose, weigh
from model_server.threads.embedding import Embedder
from model_server.threads.passages import find_passages, gather_voices
from model_server.threads.selection import select
from schemas.inference import ThreadReply, ThreadRequest

_MAX_COMMENTS_READ = 3_000
_MAX_COMMENTS_QUOTED_FROM = 300
_MAX_PASSAGE_WORDS = 42


class Summarizer:
    def __init__(self, folder: Path) -> None:
        self._embedder = Embedder(folder)

    def summarize(self, requests: list[ThreadRequest]) -> list[ThreadReply]:
        return [self._summarize(request) for request in requests]

    def _summarize(self, request: ThreadRequest) -> ThreadReply:
        ranked = sorted(request.comments, key=lambda comment: (-comment.likes, comment.id))
        cleaned = [(c, own_paragraphs(c.text)) for c in ranked[:_MAX_COMMENTS_READ]]
        language = guess_language(" ".join(text for _, texts in cleaned for text in texts))
        voices = gather_voices(cleaned, language)
        passages = find_passages(
            voices,
            f"{request.title or ''} {request.description or ''}",
            language,
            searched=_MAX_COMMENTS_QUOTED_FROM,
            max_words=min(_MAX_PASSAGE_WORDS, request.max_words),
        )
        if not passages:
            return ThreadReply(status="skipped", reason="no comment has a sentence to quote")

        texts = [s.text.replace(GAP, "").strip() for voice in voices for s in voice.sentences]
        ends = np.cumsum([len(voice.sentences) for voice in voices])
        vectors = np.split(self._embedder.embed(texts, language), ends[:-1])
        headline = self._embedder.embed([request.title], language)[0] if request.title else None
        frame = FRAME_WORDS if request.max_words >= _MAX_PASSAGE_WORDS + FRAME_WORDS else 0
        groups = select(voices, vectors, headline, passages, words=request.max_words, frame=frame)
        viewpoints = weigh(
            [
                (passage.text, [comment.id for voice in group for comment in voice.comments])
                for passage, group in groups
            ],
            {comment.id: comment.likes for comment in request.comments},
        )
        return ThreadReply(
            summary=compose(viewpoints, language, request.max_words),
            method="extractive",
            viewpoints=viewpoints,
            language=language,
        )
