"""From issue bodies to title replies: prepare, propose, choose."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, repeat
from pathlib import Path
from threading import Lock
from typing import Protocol

from threadpoolctl import ThreadpoolController

from model_server.manifest import Manifest, read_manifest
from model_server.sentences import count_words
from model_server.titles.candidates import Brief, Candidate, usable
from model_server.titles.extractive import (
    extract_title,
    lead_sentence,
    ready_made_titles,
    reporters_language,
    shorten_to_title,
)
from model_server.titles.grounding import without_invented_facts
from model_server.titles.habits import capitalized
from model_server.titles.preparation import PreparedBody, prepare_body, prepare_opening
from model_server.titles.ranking import by_agreement, by_expected_overlap
from model_server.titles.salience import SALIENCE_FILE, Salience
from schemas.errors import UsageError
from schemas.inference import Quality, TitleReply, TitleRequest

NONE_PASSED = "no written title passed the checks"

_ALTERNATIVES = 3
_MIN_BODY_WORDS = 2
_MIN_WORDS_TO_REWRITE = 6
_SAYS_NOTHING = "the body says nothing beyond markup, symbols or an unfilled template"


class Proposer(Protocol):
    threads: int
    """How many should call it at once."""

    def propose(
        self, briefs: Iterator[Brief], quality: Quality, /
    ) -> Iterable[tuple[int, list[Candidate]]]:
        """For each brief, in any order, its place and its candidates."""


class TitleWriter:
    def __init__(self, folder: Path) -> None:
        manifest = read_manifest(folder)
        self._design = manifest.design
        self._proposer = _proposer(folder, manifest)
        salience = folder / SALIENCE_FILE
        self._salience = Salience(salience) if salience.exists() else None
        self._preparing = Lock()  # The Markdown parser is not safe for threads.
        self._libraries = ThreadpoolController()

    def write(self, requests: list[TitleRequest]) -> list[TitleReply]:
        """Each thread takes a body through all steps, so one's Python runs beside the networks."""
        replies: dict[int, TitleReply] = {}
        threads = min(len(requests), self._proposer.threads if self._proposer else 1)
        for quality in {request.quality for request in requests}:
            queue = deque((n, r.body) for n, r in enumerate(requests) if r.quality == quality)
            # After each of the ranker's products, BLAS's own threads would spin on the busy cores.
            with (
                self._libraries.limit(limits=1, user_api="blas"),
                ThreadPoolExecutor(threads) as pool,
            ):
                try:
                    for share in pool.map(self._work_off, [queue] * threads, repeat(quality)):
                        replies |= share
                finally:
                    queue.clear()
        return [replies[number] for number in range(len(requests))]

    def _work_off(self, queue: deque[tuple[int, str]], quality: Quality) -> dict[int, TitleReply]:
        prepare = prepare_body if self._proposer else prepare_opening
        replies: dict[int, TitleReply] = {}
        asked: list[tuple[int, str, PreparedBody, Brief]] = []

        def briefs() -> Iterator[Brief]:
            while True:
                try:
                    number, raw = queue.popleft()
                except IndexError:
                    return
                with self._preparing:
                    body = prepare(raw, self._design.tokenization.source_chars)
                if reply := self._without_network(raw, body):
                    replies[number] = reply
                else:
                    salience = self._salience.of_words(body.text, raw) if self._salience else None
                    asked.append((number, raw, body, brief := Brief(body.text, salience)))
                    yield brief

        if self._proposer is None:
            deque(briefs(), maxlen=0)
            return replies
        for place, proposals in self._proposer.propose(briefs(), quality):
            number, raw, body, brief = asked[place]
            replies[number] = self._choose(proposals, raw, body, brief)
        return replies

    def _without_network(self, raw: str, body: PreparedBody) -> TitleReply | None:
        if not raw.strip():
            return TitleReply(status="skipped", reason="the body is empty")
        words = count_words(body.text)
        if words < _MIN_BODY_WORDS and not body.error:
            return TitleReply(status="skipped", reason=_SAYS_NOTHING)
        if self._proposer is None:
            return _extracted(lead_sentence(body), raw, "its first sentence")
        language = reporters_language(body)
        if language != "en":
            return _extracted(extract_title(body, language), raw, "the body is not in English")
        if body.error and not body.prose:
            return _extracted(shorten_to_title(body.error), raw, "the body is only a log")
        if words < _MIN_WORDS_TO_REWRITE:
            return _extracted(shorten_to_title(body.text), raw, "the body is as short as a title")
        return None

    def _choose(
        self, proposals: list[Candidate], raw: str, body: PreparedBody, brief: Brief
    ) -> TitleReply:
        if brief.salience is not None:
            proposals = by_expected_overlap(proposals, brief.salience, ready_made_titles(body))
        elif self._design.search.rerank:
            proposals = by_agreement(proposals)
        candidates = list(islice(usable(proposals, raw), 1 + _ALTERNATIVES))
        if not candidates:
            hint = proposals[0].title if proposals else body.error or ""
            title = extract_title(body, "en", hint)
            return _extracted(title, raw, NONE_PASSED)
        title, *others = (capitalized(candidate.title, raw) for candidate in candidates)
        return TitleReply(title=title, confidence=candidates[0].confidence, alternatives=others)


def _proposer(folder: Path, manifest: Manifest) -> Proposer | None:
    """Each imports its own runtime, so that the shipped model is served without torch."""
    if manifest.design.method == "oracle":
        raise UsageError(
            f"{folder} holds an oracle, which picks a sentence by looking at the true title. "
            "`gistline evaluate` can score it, but it cannot title new issues."
        )
    if manifest.design.method == "lead":
        return None
    if not manifest.design.architecture.is_plain_seq2seq:
        from model_server.titles.torch_proposer import TorchProposer

        return TorchProposer(folder, manifest)
    from model_server.conversion import runs_as_graphs
    from model_server.titles.bart_proposer import BartProposer
    from model_server.titles.converted_proposer import ConvertedProposer

    return (BartProposer if runs_as_graphs(folder) else ConvertedProposer)(folder, manifest.design)


def _extracted(title: str, raw: str, why: str) -> TitleReply:
    if title := capitalized(without_invented_facts(title, raw), raw):
        return TitleReply(title=title, confidence=0.0, reason=f"taken from the body: {why}")
    return TitleReply(status="skipped", reason=_SAYS_NOTHING)
