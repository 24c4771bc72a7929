"""What a model is asked and what it answers. Triton carries each as one JSON string."""

import hashlib
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from schemas.limits import DEFAULT_MAX_WORDS, MIN_MAX_WORDS

Task = Literal["titles", "threads"]
Method = Literal["abstractive", "extractive"]
Quality = Literal["fast", "balanced", "best"]
TASKS: tuple[Task, ...] = ("titles", "threads")

PROBES: dict[Task, bytes] = {
    "titles": b'{"body": "The server should answer this request once it has started."}',
    "threads": b'{"comments": [{"id": "1", "text": "The server has started and answers."}]}',
}
"""Requests that any working model answers."""


class _Message(BaseModel):
    model_config = ConfigDict(frozen=True)


class TitleRequest(_Message):
    body: str
    quality: Quality = "balanced"


class ThreadComment(_Message):
    id: str
    text: str
    likes: int = 0
    parent_id: str | None = None
    quotable: bool = True
    """If false, no model reads the comment."""


class ThreadRequest(_Message):
    comments: list[ThreadComment]
    title: str | None = None
    description: str | None = None
    max_words: Annotated[int, Field(ge=MIN_MAX_WORDS)] = DEFAULT_MAX_WORDS
    method: Method | None = None
    """None for the model's default."""
    time_slice: Annotated[float, Field(ge=0)] | None = None
    """Seconds to spend on reading new comments. If they do not suffice, reply `unfinished`."""


class Reply(_Message):
    status: Literal["ok", "skipped", "failed", "unfinished"] = "ok"
    """`skipped`: the input says nothing. `failed`: it is invalid, or the model raised on it.
    `unfinished`: its time slice is spent; ask again, and the work goes on."""
    reason: str | None = None
    model: str | None = None


class TitleReply(Reply):
    title: str | None = None
    alternatives: list[str] = []
    confidence: float | None = None


class Viewpoint(_Message):
    text: str
    """A passage quoted from the comment `comment_id`."""
    comment_id: str
    comment_ids: list[str]
    """The comments that the passage stands for, its own first."""
    comment_count: int
    like_share: Annotated[float, Field(ge=0, le=1)]
    minority: bool


class ThreadReply(Reply):
    summary: str | None = None
    method: Method | None = None
    viewpoints: list[Viewpoint] = []
    language: str | None = None
    topics: list[str] = []
    restatements: dict[str, str] = {}
    """What the network wrote in place of a viewpoint's passage, by `comment_id`."""
    distinct_comments: int | None = None
    """How many comments were read, not counting copies."""


def input_hash(request: TitleRequest | ThreadRequest) -> str:
    return hashlib.sha256(request.model_dump_json(exclude={"time_slice"}).encode()).hexdigest()[:32]
