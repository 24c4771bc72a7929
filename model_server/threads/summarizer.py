"""From a thread to its reply: by a network if the comments support it, or else by quotations."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from model_server.design import EMBEDDER
from model_server.manifest import read_manifest
from model_server.threads import baselines
from model_server.threads.composition import worded
from model_server.threads.embedding import Embedder
from model_server.threads.meaning import Meaning, sentences_of
from model_server.threads.viewpoints import abstractive, extractive
from model_server.threads.voices import Voice, read_voices
from schemas.inference import ThreadReply, ThreadRequest

if TYPE_CHECKING:
    from model_server.threads.drafting import Drafter


class Summarized(NamedTuple):
    reply: ThreadReply
    unchecked: str | None = None
    """What a network wrote, before the grounding check. It is for scoring only."""


class Summarizer:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._manifest = manifest = read_manifest(folder)
        self._method = manifest.design.method
        if manifest.base_model:
            self._embedder = Embedder(
                EMBEDDER if self._method == "network" else manifest.base_model
            )
        if self._method == "network" and manifest.design.discussion.is_default:
            _ = self._drafter  # Loaded now, a damaged model is refused at the start.

    def summarize(self, request: ThreadRequest) -> ThreadReply:
        return self.summarize_with_draft(request).reply

    def summarize_with_draft(self, request: ThreadRequest) -> Summarized:
        voices, language = read_voices(request.comments)
        if not voices:
            reason = "no comment has a sentence to quote"
            return Summarized(ThreadReply(status="skipped", reason=reason))
        if self._method not in ("network", "viewpoints"):
            return Summarized(self._baseline(request, voices, language))
        if request.time_slice is not None and not self._embedder.prepare(
            sentences_of(voices), request.time_slice
        ):
            return Summarized(ThreadReply(status="unfinished"))

        meaning = Meaning(voices, request.title, language, self._embedder)
        reply, unchecked, why_not = None, None, None
        if self._wants_network(request) and not (why_not := self._cannot_write(language)):
            draft = self._drafter.draft(request, voices, language)
            unchecked = " ".join([draft.title, *draft.comments]).strip()
            reply = abstractive(request, meaning, draft.comments)
            why_not = "no comment supports what the network wrote"
        if reply is None:
            reply = extractive(request, meaning)
            if why_not and reply.status == "ok":
                reply = reply.model_copy(update={"reason": f"extractive: {why_not}"})
        likes = {comment.id: comment.likes for comment in request.comments}
        return Summarized(worded(reply, likes, request.max_words), unchecked)

    def _wants_network(self, request: ThreadRequest) -> bool:
        if request.method:
            return request.method == "abstractive"
        return self._method == "network" and self._manifest.design.discussion.is_default

    def _cannot_write(self, language: str) -> str | None:
        languages = self._manifest.design.discussion.languages
        if self._method != "network":
            return "this model has no network"
        if languages is not None and language not in languages:
            return f"the network writes only {', '.join(languages)}"
        return None

    @cached_property
    def _drafter(self) -> "Drafter":
        """Loaded on first use, so that the viewpoints are served without torch."""
        from model_server.threads.drafting import Drafter

        return Drafter(self._folder, self._manifest)

    def _baseline(self, request: ThreadRequest, voices: list[Voice], language: str) -> ThreadReply:
        if self._method == "centroid":
            meaning = Meaning(voices, None, language, self._embedder)
            summary = baselines.centroid(meaning, request.max_words)
        else:
            choose = baselines.lead if self._method == "lead" else baselines.most_liked
            summary = choose(voices, request.max_words)
        return ThreadReply(summary=summary, method="extractive", language=language)
