"""Facts that wait beside a thread's state until it is worth opening."""

from typing import NamedTuple

from gistline.pipelines.core.fold import Facts, is_deletion
from gistline.pipelines.core.freshness import SETTLE_SECONDS, Timing
from gistline.pipelines.core.parsing import Progress


class Arrival(NamedTuple):
    """What one batch of records said about a thread."""

    facts: Facts
    progress: Progress
    at: float

    def wanted_by(self, looked_at: float, timing: Timing) -> float:
        """When the thread must be opened for it. Text may be an edit of what a row quotes."""
        if any(map(is_deletion, self.facts.values())):
            return self.at
        due = timing.due_time(self.at, looked_at)
        only_likes = all(slot.kind in ("count", "delta") for slot in self.facts)
        return due if only_likes else min(due, self.at + SETTLE_SECONDS)
