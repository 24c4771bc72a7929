"""From a thread to its reply, by the method that is asked for or else the model's own."""

from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gistline.model_server.design import EMBEDDER
from gistline.model_server.judge.network import judge_for
from gistline.model_server.judge.panel import Panel
from gistline.model_server.manifest import read_manifest
from gistline.model_server.parts import part_of
from gistline.model_server.points.brief import short_headline
from gistline.model_server.points.method import WRITTEN_LANGUAGES, points
from gistline.model_server.points.proposals import DraftsWantedError
from gistline.model_server.points.writer import PointWriter
from gistline.model_server.remembering import OutOfTimeError, TimeSlice
from gistline.model_server.threads.reading.voices import Voice, read_voices
from gistline.model_server.threads.weighing.discussion import Discussion
from gistline.model_server.threads.weighing.embedding import Embedder
from gistline.model_server.threads.weighing.meaning import Meaning, sentences_of
from gistline.model_server.threads.writing import baselines
from gistline.model_server.threads.writing.composition import worded
from gistline.model_server.threads.writing.viewpoints import abstractive, extractive
from gistline.schemas.inference import Method, ThreadReply, ThreadRequest

if TYPE_CHECKING:
    from gistline.model_server.threads.writing.drafting import Drafter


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
        self._judge = cache(partial(judge_for, folder))
        self._default = default_method(folder)
        if self._default == "abstractive":
            _ = self._drafter  # Loaded now, a damaged model is refused at the start.

    def summarize(self, request: ThreadRequest) -> ThreadReply:
        return self.summarize_with_draft(request).reply

    def summarize_with_draft(self, request: ThreadRequest) -> Summarized:
        time_slice = TimeSlice(request.time_slice)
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
        panel = Panel(self._judge(language), short_headline(request.title), time_slice)
        try:
            reply, unchecked = self._by_method(Discussion(request, meaning, panel))
        except OutOfTimeError:
            return Summarized(ThreadReply(status="unfinished"))
        except DraftsWantedError as error:
            return Summarized(ThreadReply(status="unfinished", wanted=error.wanted))
        likes = {comment.id: comment.likes for comment in request.comments}
        return Summarized(worded(reply, likes, request.max_words), unchecked)

    def _by_method(self, discussion: Discussion) -> Summarized:
        request, meaning = discussion.request, discussion.meaning
        method = request.method or self._default
        if not request.method:
            if request.drafts is not None:
                method = "points"
            elif method == "points" and request.interface == 1:
                method = "extractive"
        if method == "points":
            writer = self._writer if meaning.language in WRITTEN_LANGUAGES else None
            return Summarized(points(discussion, writer))
        reply, unchecked, why_not = None, None, None
        if method == "abstractive" and not (why_not := self._cannot_write(meaning.language)):
            draft = self._drafter.draft(request, meaning.voices, meaning.language)
            unchecked = " ".join([draft.title, *draft.comments]).strip()
            discussion = discussion.unhurried()  # The draft is not remembered.
            reply = abstractive(discussion, draft.comments)
            why_not = "no comment supports what the network wrote"
        if reply is None:
            reply = extractive(discussion)
            if why_not and reply.status == "ok":
                reply = reply.model_copy(update={"reason": f"extractive: {why_not}"})
        return Summarized(reply, unchecked)

    def _cannot_write(self, language: str) -> str | None:
        languages = self._manifest.design.discussion.languages
        if self._method != "network":
            return "this model has no network"
        if languages is not None and language not in languages:
            return f"the network writes only {', '.join(languages)}"
        return None

    @cached_property
    def _writer(self) -> PointWriter:
        return PointWriter(part_of(self._folder, "writer"))

    @cached_property
    def _drafter(self) -> "Drafter":
        """Loaded on first use, so that the other methods are served without torch."""
        from gistline.model_server.threads.writing.drafting import Drafter

        return Drafter(self._folder, self._manifest)

    def _baseline(self, request: ThreadRequest, voices: list[Voice], language: str) -> ThreadReply:
        if self._method == "centroid":
            meaning = Meaning(voices, None, language, self._embedder)
            summary = baselines.centroid(meaning, request.max_words)
        else:
            choose = baselines.lead if self._method == "lead" else baselines.most_liked
            summary = choose(voices, request.max_words)
        return ThreadReply(summary=summary, method="extractive", language=language)


def default_method(folder: Path) -> Method:
    """A model that has a writer of its own is made for points."""
    design = read_manifest(folder).design
    if (folder / "writer").is_dir():
        return "points"
    is_network = design.method == "network" and design.discussion.is_default
    return "abstractive" if is_network else "extractive"
