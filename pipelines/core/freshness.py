"""When a thread is looked at, and whether what changed is worth a model call."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

SETTLE_SECONDS = 2.0
_SIGNIFICANT_BITS = 4
_SHIFT_THAT_MATTERS = 0.1  # Of all likes, moved from some comments to others.
_CLEAR_LEAD = 1.25


@dataclass(frozen=True)
class Timing:
    """In seconds."""

    refresh_interval: float = 10.0
    """The least time between two summaries of a thread."""
    max_staleness: float = 300.0
    """How long small shifts in likes may wait for the model. The counts never wait for it."""
    archive_after: float = 86_400.0
    """How long a thread stays in the working state without an event."""
    purge_after: float = 1_800.0
    """How long deleted text stays in old rows."""

    def due_time(self, changed_at: float, looked_at: float) -> float:
        """Once a burst has had time to settle, and at most once per interval."""
        settled = changed_at + min(SETTLE_SECONDS, self.refresh_interval)
        return max(settled, looked_at + self.refresh_interval)

    def patience(self, thread_id: str) -> float:
        """From half of `max_staleness` to all of it, so that threads do not fall due together."""
        return self.max_staleness * (1 - zlib.crc32(thread_id.encode()) / 2**33)


class Change(Enum):
    """How a thread differs from what the model last read."""

    NONE = auto()
    SLIGHT = auto()
    MATTERS = auto()


def round_likes(likes: int) -> int:
    """Keep four significant bits: exact up to 16, then in steps of 6% to 12%.

    The model sees likes rounded, so a change within a step cannot alter its answer.
    """
    dropped = max(0, abs(likes).bit_length() - _SIGNIFICANT_BITS)
    return (abs(likes) >> dropped << dropped) * (-1 if likes < 0 else 1)


def change_in_likes(before: Mapping[str, int], now: Mapping[str, int]) -> Change:
    """It matters if a tenth of the likes went elsewhere, or another comment took a clear lead."""
    pairs = [(before.get(key, 0), likes) for key, likes in now.items()]
    if all(old == new or round_likes(old) == round_likes(new) for old, new in pairs):
        return Change.NONE
    pairs = [(max(0, old), max(0, new)) for old, new in pairs if old > 0 or new > 0]
    old_total, new_total = sum(old for old, _ in pairs), sum(new for _, new in pairs)
    if not (old_total and new_total):
        return Change.MATTERS
    shift = sum(abs(old / old_total - new / new_total) for old, new in pairs) / 2
    overtaken = max(new for _, new in pairs) > _CLEAR_LEAD * max(pairs)[1]
    return Change.MATTERS if overtaken or shift >= _SHIFT_THAT_MATTERS else Change.SLIGHT
