"""The raw record that every source yields."""

from typing import Literal, NamedTuple

from gistline.schemas.errors import BadRecordError

Kind = Literal["issues", "threads"]

Offsets = dict[tuple[str, int], int]
"""The next offset to read, by topic and partition."""


class Position(NamedTuple):
    """How far a folder has read in Kafka."""

    cluster: str | None
    topic_ids: dict[str, str | None]
    """Of each topic that was ever looked for; None until it exists."""
    offsets: Offsets
    epochs: Offsets = {}  # noqa: RUF012 - A reader copies a position before it changes it.
    """The leader epoch of the record before each offset. It shows a log that was cut back."""


class Record(NamedTuple):
    """One Kafka message or one event from a file, not yet parsed."""

    kind: Kind
    origin: str
    value: bytes | None
    position: int
    """The Kafka offset, or the place among all the records read. It orders untimed events."""
    timestamp: int | None = None
    """Kafka's, in microseconds. It stands in for a time that the event does not name."""
    key: bytes | None = None
    damage: BadRecordError | None = None
    """Why the source could not read the record whole."""
    skip: str | None = None
    """What it is, if the source found it to be none of our events."""
    ids: tuple[tuple[str, str], ...] = ()
    """Whose text a damaged record may hold: an issue's or a thread's id, and a comment's or ""."""
