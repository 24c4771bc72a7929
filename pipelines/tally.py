"""Count what a run did, and tell the user."""

import logging
import time
from collections import Counter
from dataclasses import dataclass, field

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_REPORTS = 5.0


@dataclass
class Tally:
    records: int = 0
    rows: Counter[str] = field(default_factory=Counter)
    """Rows written, by table."""
    rejects: int = 0
    """Counts those too that an earlier backfill of the same file has already written."""
    skips: Counter[str] = field(default_factory=Counter)
    """Records that ended in no row and no thread, by reason."""
    _reported_at: float = field(default_factory=time.monotonic)

    def report_progress(self, waiting: int) -> None:
        """Log the counts so far, every few seconds at most."""
        if time.monotonic() - self._reported_at >= _SECONDS_BETWEEN_REPORTS:
            self._reported_at = time.monotonic()
            log.info("%s; %s waiting for the model.", self, f"{waiting:,}")

    def __str__(self) -> str:
        skips = ", ".join(f"{reason}: {count:,}" for reason, count in (+self.skips).most_common())
        return (
            f"{counted(self.records, 'record')} read, {counted(self.rows['titles'], 'title')} and "
            f"{counted(self.rows['summaries'], 'summary', 'summaries')} written, "
            f"{counted(self.rejects, 'reject')}"
            + (f", {self.skips.total():,} skipped ({skips})" if skips else "")
        )


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
