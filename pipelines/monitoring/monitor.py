"""Keep track of a stream's troubles and counts, and show them in its log, file and metrics."""

import logging
import time
from collections import defaultdict
from pathlib import Path

from gistline.pipelines.core.record import Offsets
from gistline.pipelines.monitoring.counts import Counts
from gistline.pipelines.monitoring.metrics import Metrics
from gistline.pipelines.monitoring.status import Part, Status, Trouble, write_status
from gistline.pipelines.settings import Outlets
from gistline.pipelines.storage.commit import FolderWriter
from gistline.pipelines.storage.state.erasures import ErasureStore
from gistline.pipelines.storage.state.issues import IssueStore
from gistline.pipelines.storage.state.outbox import Outbox
from gistline.pipelines.storage.state.threads import ThreadStore
from gistline.schemas.errors import GistlineError
from gistline.schemas.inference import Task

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_UPDATES = 0.5
_SECONDS_BETWEEN_REPEATS = 60.0
_RECOVERIES: dict[Part, str] = {
    "kafka": "Kafka answers again.",
    "partitions": "All partitions are read again.",
    "registry": "The schema registry answers again.",
    "titles": "The model server answers again, for titles.",
    "threads": "The model server answers again, for threads.",
    "disk": "The folder can be written again.",
    "upkeep": "Compaction works again.",
    "group": "The offsets are mirrored again.",
    "output": "Rows are published again.",
}


class Backoff:
    """Spaces out the attempts on something that fails."""

    def __init__(self, first: float = 1.0, longest: float = 15.0) -> None:
        self._first, self._longest = first, longest
        self.seconds = 0.0
        self._until = 0.0

    def is_over(self) -> bool:
        return time.monotonic() >= self._until

    def failed(self) -> None:
        self.seconds = min(self._longest, self.seconds * 2 or self._first)
        self._until = time.monotonic() + self.seconds

    def succeeded(self) -> None:
        self.seconds = self._until = 0.0


class Monitor:
    def __init__(self, writer: FolderWriter, counts: Counts, outlets: Outlets) -> None:
        now = time.time()
        self._writer = writer
        self._counts = counts
        self._publishes = bool(outlets.topic)
        self._status = Status(
            started_at=now, updated_at=0, committed_at=now, unhealthy_after=outlets.unhealthy_after
        )
        self._shown = self._status.model_copy(deep=True)  # Other threads read only this.
        self._backoffs: dict[Part, Backoff] = defaultdict(Backoff, {"upkeep": Backoff(30, 600)})
        self._backoffs |= {"partitions": Backoff(2, 2), "registry": Backoff(2, 2)}
        self._told_at: dict[tuple[Part, str], float] = {}
        self.metrics = Metrics(lambda: self._shown)

    def may_try(self, part: Part) -> bool:
        return self._backoffs[part].is_over()

    def is_failing(self, part: Part) -> bool:
        return part in self._status.troubles

    def failed(self, part: Part, error: GistlineError) -> None:
        """Back off. The same message is logged once a minute at most."""
        now, backoff, message = time.time(), self._backoffs[part], str(error)
        backoff.failed()
        known = self._status.troubles.get(part)
        self._status.troubles[part] = Trouble(since=known.since if known else now, message=message)
        self._told_at = {
            k: at for k, at in self._told_at.items() if now - at < _SECONDS_BETWEEN_REPEATS
        }
        if not known or (part, message) not in self._told_at:
            self._told_at[part, message] = now
            facts = {"event": "trouble", "part": part}
            log.warning(
                "%s Nothing is lost; trying again in %g s.", error, backoff.seconds, extra=facts
            )

    def succeeded(self, part: Part) -> None:
        self._backoffs[part].succeeded()
        if self._status.troubles.pop(part, None):
            log.info(_RECOVERIES[part], extra={"event": "recovery", "part": part})

    def calling(self, task: Task) -> None:
        self._status.models[task].calling_since = time.time()

    def called(self, task: Task, requests: int, seconds: float, *, has_failed: bool) -> None:
        model = self._status.models[task]
        model.calling_since = None
        model.failed_calls += has_failed
        if requests:
            model.calls += 1
            model.requests += requests
            model.seconds += seconds
            self.metrics.call_seconds.labels(task).observe(seconds)

    def lagging(self, lag: Offsets) -> None:
        self._status.lag = {}
        for (topic, partition), count in sorted(lag.items()):
            self._status.lag.setdefault(topic, {})[partition] = count

    def update(self, state: str | None = None) -> None:
        db, status, now = self._writer.db, self._status, time.time()
        if not state and 0 <= now - status.updated_at < _SECONDS_BETWEEN_UPDATES:
            return
        stores: tuple[IssueStore | ThreadStore, ...] = IssueStore(db), ThreadStore(db)
        for model, store in zip(status.models.values(), stores, strict=True):
            model.waiting, model.behind_since = store.waiting(), store.behind_since()
        self._status = status.model_copy(
            update={
                "state": state or status.state,
                "updated_at": now,
                "committed_at": self._writer.committed_at,
                "unpublished_rows": Outbox(db).waiting() if self._publishes else 0,
                "unpurged_since": ErasureStore(db).oldest(),
                **self._counts.totals(),
            }
        )
        self._shown = self._status.model_copy(deep=True)
        write_status(Path(self._writer.storage.address), self._shown)
