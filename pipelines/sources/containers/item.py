"""What every container yields."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from gistline.schemas.errors import BadRecordError, Cause


class Item(NamedTuple):
    place: str
    """What follows the file's name in an origin, such as `:12`."""
    value: Any = None
    """A dictionary, or an XML element. None if it did not parse."""
    text: str | None = None
    """As it stands in the file, with each byte that is not UTF-8 as a surrogate escape."""
    form: Literal["line", "json", "row", "xml"] = "json"
    """A `line` is a JSON value with a line to itself, as in JSON Lines."""
    damage: BadRecordError | None = None
    guesses: Sequence[dict[str, Any]] = ()
    """How the rows in a damaged stretch of a table may read. Only their ids are taken."""


class UnreadableError(BadRecordError):
    """Nothing more can be read from this file. The message says why."""

    def __init__(self, reason: str, cause: Cause = "invalid file") -> None:
        super().__init__(reason, cause)


class CutShortError(UnreadableError):
    """All before this place has been read."""

    def __init__(self, reason: str, cause: Cause = "records lost") -> None:
        super().__init__(reason, cause)
