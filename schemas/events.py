"""The input events. `schemas.parsing` builds them from JSON."""

from dataclasses import dataclass

from gistline.schemas.fields import (
    Count,
    Delta,
    Flag,
    Hidden,
    Id,
    OptionalCount,
    OptionalFlag,
    OptionalId,
    OptionalText,
    Text,
    Time,
    Url,
)


@dataclass(frozen=True, slots=True)
class Issue:
    """One version of an issue."""

    id: Id
    body: OptionalText = None
    title: OptionalText = None
    project: OptionalId = None
    url: OptionalText = None
    created_at: Time = None
    updated_at: Time = None
    deleted: Flag = False


@dataclass(frozen=True, slots=True)
class Article:
    """The piece that a thread discusses."""

    thread_id: Id
    title: OptionalText
    description: OptionalText = None
    at: Time = None
    url: Url = None


@dataclass(frozen=True, slots=True)
class Comment:
    """A comment, or an edit of one. `likes` is an absolute count."""

    thread_id: Id
    comment_id: Id
    text: Text
    parent_id: OptionalId = None
    likes: OptionalCount = None
    at: Time = None
    quotable: OptionalFlag = None
    """False keeps it out of summaries. An edit that does not say keeps what was said."""
    url: Url = None
    """An edit without one keeps the one that it had."""
    hidden: Hidden = None
    """True if the platform keeps it from readers. It then does not count, until it is false."""


@dataclass(frozen=True, slots=True)
class Likes:
    """A comment's absolute count of likes. It may fall or be negative."""

    thread_id: Id
    comment_id: Id
    count: Count
    at: Time = None


@dataclass(frozen=True, slots=True)
class Like:
    """A change in a comment's likes, counted once per `event_id`."""

    thread_id: Id
    comment_id: Id
    event_id: Id
    delta: Delta = 1
    at: Time = None


@dataclass(frozen=True, slots=True)
class Delete:
    """The final removal of a comment or, without `comment_id`, of the whole thread."""

    thread_id: Id
    comment_id: Id | None = None
    at: Time = None


ThreadEvent = Article | Comment | Likes | Like | Delete
