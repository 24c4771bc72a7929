"""How a model whose method is `points` is refitted and judged. Its writer learns.

The judges stay as they are, so that the gate measures both models alike.
"""

import logging
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from gistline.model_server.judge.network import judge_for
from gistline.model_server.judge.panel import Panel
from gistline.model_server.manifest import FILE_NAME
from gistline.model_server.points.brief import Brief, short_headline
from gistline.model_server.points.checks import is_well_formed
from gistline.model_server.points.quality import of_draft
from gistline.model_server.points.writer import PointWriter
from gistline.model_server.remembering import TimeSlice
from gistline.model_server.threads.reading.voices import read_voices
from gistline.model_server.threads.weighing.screen import Screen
from gistline.schemas.inference import Method, ThreadReply
from gistline.training.network import finish
from gistline.training.parts import complete
from gistline.training.points.corpus.labels import invented_groups, is_held_out
from gistline.training.points.lessons import PointLesson
from gistline.training.points.train import learn
from gistline.training.points.writer import loss_on_points, train_writer
from gistline.training.refit.examples import Example, Judged, TooLittleDataError
from gistline.training.refit.threads import ThreadCourse
from gistline.training.run import Run
from gistline.training.threads.reading import StoredThread

log = logging.getLogger(__name__)

_LANGUAGE = "en"
_COMMENTS_PER_THREAD = 6
_WIDE_BEAMS = 8
_WORTH_LEARNING = 0.6  # A point's quality.
_DRAFTING_PER_TRAINING = 2  # In time.


@dataclass
class PointCourse(ThreadCourse):
    metrics: tuple[str, ...] = ("point_quality", "weighted_recall")
    method: Method = "points"

    def train(self, examples: list[Example], work: Path, run: Run) -> Path:
        assert run.start is not None
        out, whole = work / "candidate", run.start
        if not (out / "writer" / FILE_NAME).exists():
            (out / "writer").mkdir(parents=True, exist_ok=True)
            lessons = _lessons([example.item for example in examples], work, run)
            if len({lesson.thread_id for lesson in lessons}) < 2:
                raise TooLittleDataError("Fewer than 2 threads have a point worth learning.")
            run = replace(run, start=whole / "writer")
            finish(learn(lessons, train_writer, out / "writer", run), out / "writer")
        complete(out, whole, "writer")
        return out

    def loss(self, examples: list[Example], run: Run) -> float:
        """On points that no shipped writer has learned, since a regression set need have none."""
        assert run.start is not None
        lessons = [
            PointLesson(group.thread_id, Brief.of(group.title, c.parent, c.text), c.point)
            for group in invented_groups()
            if group.lang == _LANGUAGE and is_held_out(group.thread_id)
            for c in group.comments
            if c.point and not c.flags
        ]
        return loss_on_points(lessons, replace(run, start=run.start / "writer"))

    def judge(self, example: Example, answer: bytes) -> Judged:
        """Only a written point earns its quality, and one that is missing earns none."""
        reply = ThreadReply.model_validate_json(answer)
        written = [reply.qualities[key] for key in reply.restatements]
        quality = 100 * fmean([*written, *[0.0] * (max(1, len(reply.viewpoints)) - len(written))])
        judged = super().judge(example, answer)
        scores = judged.scores | {"point_quality": quality}
        return judged._replace(scores=scores, is_ungrounded=not written)


def _lessons(threads: list[StoredThread], work: Path, run: Run) -> list[PointLesson]:
    """The input's own points, and for threads without any, the best of a wide search.

    The search ends with its time. Where it did is kept, so that a resumed cycle has the same ones.
    """
    assert run.start is not None
    lessons = [lesson for stored in threads for lesson in _given(stored)]
    unlabelled, marker = (
        [stored for stored in threads if not stored.notes.points],
        work / "searched",
    )
    until = time.monotonic() + 60 * _DRAFTING_PER_TRAINING * (run.max_minutes or math.inf)
    if marker.exists():
        unlabelled, until = unlabelled[: int(marker.read_text())], math.inf
    writer, searched = PointWriter(run.start / "writer", _WIDE_BEAMS), 0
    for stored in unlabelled:
        if time.monotonic() < until:
            lessons += _best_drafts(stored, writer, run.start)
            searched += 1
    (staged := marker.with_suffix(".partial")).write_text(str(searched))
    staged.replace(marker)
    log.info("%d points to learn, with a search of %d threads.", len(lessons), searched)
    return lessons


def _given(stored: StoredThread) -> Iterator[PointLesson]:
    thread = stored.thread
    texts = {comment.id: comment.text for comment in thread.comments if comment.quotable}
    for c in thread.comments:
        if c.quotable and (point := stored.notes.points.get(c.id)):
            brief = Brief.of(thread.title, texts.get(c.parent_id or ""), c.text)
            yield PointLesson(stored.id, brief, point)


def _best_drafts(stored: StoredThread, writer: PointWriter, model: Path) -> Iterator[PointLesson]:
    thread, judge = stored.thread, judge_for(model, _LANGUAGE)
    texts = {comment.id: comment.text for comment in thread.comments if comment.quotable}
    panel = Panel(judge, short_headline(thread.title), TimeSlice())
    voices = read_voices(thread.comments)[0][:_COMMENTS_PER_THREAD]
    briefs = [
        Brief.of(thread.title, texts.get(voice.comment.parent_id or ""), voice.comment.text)
        for voice, passes in zip(
            voices, Screen(panel, "standard", _LANGUAGE).passes(voices), strict=True
        )
        if passes
    ]
    for brief, (drafts, _) in zip(briefs, writer.drafts(briefs, TimeSlice()), strict=True):
        sound = [d for d in drafts if is_well_formed(d.text, brief, _LANGUAGE, judge.tokenizer)]
        points = [draft.text for draft in sound]
        verdicts = panel.alone(points), panel.against((brief.comment, point) for point in points)
        qualities = map(of_draft, (draft.likelihood for draft in sound), *verdicts)
        quality, point = max(zip(qualities, points, strict=True), default=(0.0, ""))
        if quality >= _WORTH_LEARNING:
            yield PointLesson(stored.id, brief, point)
