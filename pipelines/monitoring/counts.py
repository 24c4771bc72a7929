"""Count what a run did, and tell the user."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from gistline.pipelines.core.parsing import IGNORED_SHOWN
from gistline.pipelines.monitoring.estimate import Estimate
from gistline.schemas.plurals import counted

log = logging.getLogger(__name__)

_SHORTEST_PAUSE, _LONGEST_PAUSE = 5.0, 60.0  # Seconds between two reports.
_IGNORED = {"event": "value_ignored"}


@dataclass
class Counts:
    records: int = 0
    rows: Counter[str] = field(default_factory=Counter)
    """Rows written, by table."""
    rejects: Counter[str] = field(default_factory=Counter)
    """By cause, with those that an earlier backfill of the file has written."""
    skips: Counter[str] = field(default_factory=Counter)
    """Records that ended in no row and no thread, by reason."""
    ignored: Counter[str] = field(default_factory=Counter)
    """Optional values that could not be used, by field."""
    is_nothing_usable: bool = False
    """Whether a backfill's input gave rejects, and neither an issue nor a thread event."""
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

    def ignore(self, counts: Counter[str], examples: list[str]) -> None:
        """Warn of a run's first few, and then of one each time that their number gains a digit."""
        before, after = self.ignored.total(), self.ignored.total() + counts.total()
        self.ignored += counts
        shown = max(IGNORED_SHOWN - before, len(str(after)) > len(str(before)))
        for example in examples[:shown]:
            log.warning("%s. The record counts without that value.", example, extra=_IGNORED)

    def report_progress(
        self, count_waiting: Callable[[], int], estimate: Estimate | None = None
    ) -> None:
        """Log the counts so far if they have changed, less often the longer the run lasts."""
        now, counts = time.monotonic(), (self.records, self.rows.total())
        pause = min(_LONGEST_PAUSE, max(_SHORTEST_PAUSE, (now - self._started_at) / 10))
        if now - self._reported_at >= pause and counts != self._reported:
            self._reported_at, self._reported, waiting = now, counts, count_waiting()
            facts = self.facts("progress") | {"waiting": waiting}
            ahead = ""
            if estimate and (left := estimate.time_left(waiting)):
                facts["seconds_left"], ahead = round(left[0]), f" {left[1]}"
            log.info("%s; %s waiting for the model.%s", self, f"{waiting:,}", ahead, extra=facts)

    def totals(self) -> dict[str, Any]:
        counts = {name: +getattr(self, name) for name in ("rows", "rejects", "skips", "ignored")}
        return {"records": self.records, **counts}

    def facts(self, event: str) -> dict[str, object]:
        """For a structured log."""
        return {"event": event, **self.totals()}

    def __str__(self) -> str:
        ignored = counted(self.ignored.total(), "unusable value")
        return (
            f"{counted(self.records, 'record')} read, {counted(self.rows['titles'], 'title')} and "
            f"{counted(self.rows['summaries'], 'summary', 'summaries')} written, "
            f"{counted(self.rejects.total(), 'reject')}"
            + (f", {self.skips.total():,} skipped ({_listed(self.skips)})" if +self.skips else "")
            + (f", {ignored} left out ({_listed(self.ignored)})" if self.ignored else "")
        )


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name}: {count:,}" for name, count in (+counts).most_common())
