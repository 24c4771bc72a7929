"""What an adapter is: a test and a function that picks fields. Their values are read afterwards."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

Fields = dict[str, Any]


class Part(NamedTuple):
    """A record inside a record, for whichever adapter fits it."""

    value: Any
    inherited: Fields | None = None
    """What a comment has from its thread or parent, unless it says otherwise."""


class Adapter(NamedTuple):
    fits: Callable[[Fields], bool]
    read: Callable[[Fields], Iterable[Fields | Part]]
    """Yields drafts of events. It raises `OtherEventError` for a record that is none of ours.

    An issue's `id` is taken as unique. Give a `number` instead if it is so only in its `project`.
    """


def at(value: Any, path: str) -> Any:
    """The value at a dotted path, or None."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
