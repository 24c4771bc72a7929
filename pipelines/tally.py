"""Count what a run did, and tell the user."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from gistline.pipelines.outlook import Outlook

log = logging.getLogger(__name__)

_SHORTEST_PAUSE, _LONGEST_PAUSE = 5.0, 60.0  # Seconds between two reports.

CAUSES = {
    "invalid JSON": ("invalid JSON", "expected a JSON object"),
    "invalid file": ("invalid CSV", "invalid XML", "unknown format", "it ", "the date "),
    "invalid UTF-8": ("invalid UTF-8",),
    "too large": ("too large",),
    "too deep": ("nested too deeply",),
    "unknown type": ("type:",),
    "model failed": ("the model failed", "invalid request"),
    "model crashed": ("the model crashed",),
    "records lost": ("offsets ", "the topic was", "the partition was", "damaged "),
    "invalid field": ("",),
}
"""The few kinds of reject that are counted apart, by how their reasons start."""


@dataclass
class Tally:
    records: int = 0
    rows: Counter[str] = field(default_factory=Counter)
    """Rows written, by table."""
    rejects: Counter[str] = field(default_factory=Counter)
    """By `cause_of` their reason, with those that an earlier backfill of the file has written."""
    skips: Counter[str] = field(default_factory=Counter)
    """Records that ended in no row and no thread, by reason."""
    _started_at: float = field(default_factory=time.monotonic)
    _reported_at: float = field(default_factory=time.monotonic)
    _reported: tuple[int, int] = (0, 0)

    @contextmanager
    def undone_on_failure(self) -> Iterator[None]:
        counters = self.rows, self.rejects, self.skips
        records, before = self.records, [counter.copy() for counter in counters]
        try:
            yield
        except BaseException:
            self.records = records
            for counter, counts in zip(counters, before, strict=True):
                counter.clear()
                counter.update(counts)
            raise

    def report_progress(
        self, count_waiting: Callable[[], int], outlook: Outlook | None = None
    ) -> None:
        """Log the counts so far if they have changed, less often the longer the run lasts."""
        now, counts = time.monotonic(), (self.records, self.rows.total())
        pause = min(_LONGEST_PAUSE, max(_SHORTEST_PAUSE, (now - self._started_at) / 10))
        if now - self._reported_at >= pause and counts != self._reported:
            self._reported_at, self._reported, waiting = now, counts, count_waiting()
            facts = self.facts("progress") | {"waiting": waiting}
            ahead = ""
            if outlook and (estimate := outlook.estimate(waiting)):
                facts["seconds_left"], ahead = round(estimate[0]), f" {estimate[1]}"
            log.info("%s; %s waiting for the model.%s", self, f"{waiting:,}", ahead, extra=facts)

    def facts(self, event: str) -> dict[str, object]:
        """For a structured log."""
        counts = {name: dict(+getattr(self, name)) for name in ("rows", "rejects", "skips")}
        return {"event": event, "records": self.records, **counts}

    def __str__(self) -> str:
        skips = ", ".join(f"{reason}: {count:,}" for reason, count in (+self.skips).most_common())
        return (
            f"{counted(self.records, 'record')} read, {counted(self.rows['titles'], 'title')} and "
            f"{counted(self.rows['summaries'], 'summary', 'summaries')} written, "
            f"{counted(self.rejects.total(), 'reject')}"
            + (f", {self.skips.total():,} skipped ({skips})" if skips else "")
        )


def cause_of(reason: str) -> str:
    return next(cause for cause, starts in CAUSES.items() if reason.startswith(starts))


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
