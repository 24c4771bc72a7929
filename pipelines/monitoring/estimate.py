"""Estimate how long a stage of a backfill has left."""

import time
from collections.abc import Callable


class Estimate:
    def __init__(self, stage: str, share_done: Callable[[int], float | None]) -> None:
        """`share_done` is given how many jobs wait for the model."""
        self._stage = stage
        self._share_done = share_done
        self._started_at = time.monotonic()

    def time_left(self, waiting: int) -> tuple[float, str] | None:
        """The seconds left at the pace so far, and a sentence that says so."""
        share = self._share_done(waiting)
        if not share or share >= 1:
            return None
        seconds = (time.monotonic() - self._started_at) * (1 - share) / share
        return seconds, f"{self._stage}: {int(100 * share)}%, about {duration(seconds)} left."


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"
