"""Keep track of a stream's troubles and counts, and show them in its log, file and metrics."""

import logging
import time
from collections import defaultdict

from gistline.pipelines.lane import Step
from gistline.pipelines.processor import Processor
from gistline.pipelines.sources.record import Offsets
from gistline.pipelines.state.erasures import ErasureStore
from gistline.pipelines.streaming.errands import Backoff
from gistline.pipelines.streaming.metrics import Metrics
from gistline.pipelines.streaming.status import Part, Status, Trouble, write_status
from gistline.schemas.errors import GistlineError
from gistline.schemas.inference import Task

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_UPDATES = 0.5
_SECONDS_BETWEEN_REPEATS = 60.0
_RECOVERIES: dict[Part, str] = {
    "kafka": "Kafka answers again.",
    "titles": "The model server answers again, for titles.",
    "threads": "The model server answers again, for threads.",
    "disk": "The folder can be written again.",
    "upkeep": "Compaction works again.",
    "group": "The offsets are mirrored again.",
    "output": "Rows are published again.",
}


class Monitor:
    def __init__(self, job: Processor, unhealthy_after: float) -> None:
        now = time.time()
        self._job = job
        self._status = Status(
            started_at=now, updated_at=0, committed_at=now, unhealthy_after=unhealthy_after
        )
        self._shown = self._status.model_copy(deep=True)  # Other threads read only this.
        self._backoffs: dict[Part, Backoff] = defaultdict(Backoff, {"upkeep": Backoff(30, 600)})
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

    def called(self, task: Task, step: Step) -> None:
        model = self._status.models[task]
        model.calling_since = None
        model.failed_calls += step.error is not None
        if step.requests:
            model.calls += 1
            model.requests += step.requests
            model.seconds += step.seconds
            self.metrics.call_seconds.labels(task).observe(step.seconds)

    def lagging(self, lag: Offsets) -> None:
        self._status.lag = {}
        for (topic, partition), count in sorted(lag.items()):
            self._status.lag.setdefault(topic, {})[partition] = count

    def update(self, state: str | None = None) -> None:
        job, status, now = self._job, self._status, time.time()
        if not state and 0 <= now - status.updated_at < _SECONDS_BETWEEN_UPDATES:
            return
        titles, threads = status.models["titles"], status.models["threads"]
        titles.waiting, titles.behind_since = job.issues.waiting(), job.issues.behind_since()
        threads.waiting, threads.behind_since = job.threads.waiting(), job.threads.behind_since()
        self._status = status.model_copy(
            update={
                "state": state or status.state,
                "updated_at": now,
                "committed_at": job.folder.committed_at,
                "unpublished_rows": job.outbox.waiting() if job.outbox else 0,
                "unpurged_since": ErasureStore(job.folder.db).oldest(),
                **{
                    name: getattr(job.tally, name)
                    for name in ("records", "rows", "rejects", "skips")
                },
            }
        )
        self._shown = self._status.model_copy(deep=True)
        write_status(job.folder.path, self._shown)
