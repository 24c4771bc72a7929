"""Read what labelled threads teach the writer and the judge. docs/training.md has the labels."""

from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from gistline.model_server.judge.questions import QUESTIONS, Case
from gistline.model_server.points.brief import NO_POINT, Brief
from gistline.pipelines.sources.files import Files, read_records
from gistline.schemas.errors import BadRecordError
from gistline.schemas.parsing import parse_object
from gistline.training.bad_lines import BadLines

Labels = dict[Literal[QUESTIONS], Annotated[float, Field(ge=0, le=1)]]  # type: ignore[valid-type]
Id = Annotated[str, BeforeValidator(str)]


class Claim(BaseModel):
    text: str
    labels: Labels


class LabelledComment(BaseModel):
    id: Id
    text: str
    parent_id: Id | None = None
    quotable: bool = True
    point: str | None = None
    """Empty for a comment that has no view to print."""
    gists: list[str] = []
    side: Annotated[int, Field(ge=0, le=1)] | None = None
    labels: Labels = {}
    claims: list[Claim] = []


class LabelledThread(BaseModel):
    thread_id: Id
    title: str | None = None
    sides: tuple[str, str] | None = None
    comments: list[LabelledComment] = []

    def briefs(self) -> Iterator[tuple[LabelledComment, Brief]]:
        texts = {comment.id: comment.text for comment in self.comments if comment.quotable}
        for comment in self.comments:
            if comment.quotable:
                yield (
                    comment,
                    Brief.of(self.title, texts.get(comment.parent_id or ""), comment.text),
                )


class PointLesson(NamedTuple):
    thread_id: str
    brief: Brief
    point: str


class JudgeLesson(NamedTuple):
    thread_id: str
    case: Case
    labels: Labels


def read_labelled(files: Files) -> list[LabelledThread]:
    threads, bad = [], BadLines()
    for record in read_records(files, "threads"):
        try:
            if record.damage:
                raise record.damage
            threads.append(LabelledThread.model_validate(parse_object(record.value or b"")))
        except BadRecordError as error:
            bad.add(record.origin, str(error))
        except ValidationError as error:
            problem = error.errors()[0]
            bad.add(record.origin, ": ".join([*map(str, problem["loc"]), problem["msg"]]))
    bad.report()
    return threads


def point_lessons(threads: list[LabelledThread]) -> list[PointLesson]:
    return [
        PointLesson(thread.thread_id, brief, point or NO_POINT)
        for thread in threads
        if any(comment.point is not None or comment.gists for comment in thread.comments)
        for comment, brief in thread.briefs()
        for point in (comment.gists[:1] if comment.point is None else [comment.point])
    ]


def judge_lessons(threads: list[LabelledThread]) -> list[JudgeLesson]:
    return [
        JudgeLesson(thread.thread_id, Case(brief.headline, brief.comment, claim), labels)
        for thread in threads
        for comment, brief in thread.briefs()
        for claim, labels in _claims(thread, comment)
        if labels and brief.comment
    ]


def _claims(thread: LabelledThread, comment: LabelledComment) -> Iterator[tuple[str, Labels]]:
    yield "", comment.labels
    yield from ((claim.text, claim.labels) for claim in comment.claims)
    if thread.sides and comment.side is not None:
        yield thread.sides[comment.side], {"supports": 1}
        yield thread.sides[1 - comment.side], {"opposes": 1}
