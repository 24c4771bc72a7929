"""One task's calls to its model: how many jobs go in one, and what a failure means."""

import logging
import random
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from threading import Lock
from typing import Any

from gistline.model_server.serving.client import TritonClient
from gistline.pipelines.core.summarizing import SummaryJob
from gistline.pipelines.transforms.inference import BATCH_SIZES, Job, JobHandler, Outcome
from gistline.pipelines.transforms.quarantine import STRIKES, CrashLog, Quarantine
from gistline.schemas.errors import GistlineError, ModelCrashError, WriteError
from gistline.schemas.inference import PROBES, Reply

log = logging.getLogger(__name__)

AT_ONCE = 0.01
"""The least time from a timer to its next firing."""

_RETRY_SECONDS = 5.0
_CRASHED = f"the model crashed: it died {STRIKES} times on this record alone"
_BATCHES_PER_CALL = 128  # Running a pipeline costs more than a quick model's batch.
_alone_in_this_process = Lock()


@dataclass(frozen=True)
class Call:
    results: list[tuple[Job, Any]]
    """Of the jobs that are done with. The others stay waiting."""
    error: GistlineError | None
    started_at: float
    seconds: float
    requests: int = 0
    """How many of the jobs the model was asked."""


class ModelCaller:
    """It makes one call at a time, on any thread."""

    def __init__(
        self,
        handler: JobHandler,
        infer: Callable[[Sequence[tuple[int, Job]]], list[Outcome]] | None = None,
        crashes: CrashLog | None = None,
    ) -> None:
        """`infer` runs a pipeline with this handler. Without it, the handler is called here."""
        self.task = handler.task
        self._handler = handler
        self._infer = infer or handler.infer_here
        self._crashes = crashes
        self._quarantine = crashes.quarantines[self.task] if crashes else Quarantine()
        self._seconds_per_job: float | None = None

    @property
    def is_wary(self) -> bool:
        """Whether it is looking for a job that crashes the model."""
        return self._quarantine.solo_calls > 0

    def await_model(self, seconds: float) -> None:
        """Wait for Triton, or load the engine. Outside Beam, a failure can be told plainly."""
        if isinstance(model := self._handler.load_model(), TritonClient):
            model.wait_until_ready(seconds)

    def model_name(self) -> str | None:
        """As rows have it."""
        (answer,) = self._handler.load_model().answer([PROBES[self.task]])
        return Reply.model_validate_json(answer).model

    def limit(self, seconds: float) -> int:
        """How many jobs make a call of about this length."""
        if self.is_wary:
            return 1
        size, pace = BATCH_SIZES[self.task], self._seconds_per_job
        fitting = min(size, 4 * seconds) if pace is None else seconds / pace
        return max(1, min(size * _BATCHES_PER_CALL, int(fitting)))

    def run(self, jobs: Sequence[Job]) -> Call:
        started_at, is_solo = time.time(), self.is_wary
        if is_solo and self._quarantine.is_guilty(jobs[0].key):
            self._quarantine.settled(jobs[0].key)
            log.warning("Rejecting %s: %s.", jobs[0].key, _CRASHED, extra={"event": "poison"})
            return Call(
                [(jobs[0], jobs[0].rejected(_CRASHED, "model crashed"))], None, started_at, 0.0
            )
        with _alone_in_this_process if is_solo and self._crashes else nullcontext():
            if is_solo and (error := self._probe()):
                return Call([], error, started_at, time.time() - started_at)
            return self._call(jobs)

    def _probe(self) -> GistlineError | None:
        """A model that was dead before the call says nothing about the job."""
        try:
            self._handler.load_model().answer([PROBES[self.task]])
        except GistlineError as error:
            return error
        if not self._crashes:
            time.sleep(random.uniform(0, 0.1))  # Out of step with another client's suspect.
        return None

    def _call(self, jobs: Sequence[Job]) -> Call:
        keys = [job.key for job in jobs]
        self._note(keys)
        started_at, started = time.time(), time.monotonic()
        try:
            output = self._infer(list(enumerate(jobs)))
        except WriteError as full:
            output = [Outcome(0, error=full)]
        seconds = time.monotonic() - started
        # Keyed, because a runner may deliver a bundle twice.
        done = {outcome.tag: outcome for outcome in output if not outcome.error}
        error = next((outcome.error for outcome in output if outcome.error), None)
        requests = len(jobs) - len({outcome.tag for outcome in output if not outcome.was_asked})
        if isinstance(error, ModelCrashError):
            self._quarantine.crashed([keys[o.tag] for o in output if o.error and o.was_asked])
        for index in done:
            self._quarantine.settled(keys[index])
        self._note([])
        # A long thread's time says nothing about how many short ones fit a call.
        if error or not (isinstance(jobs[0], SummaryJob) and jobs[0].is_long):
            self._pace(seconds / len(jobs), has_failed=error is not None)
        results = [(jobs[index], done[index].result) for index in sorted(done)]
        return Call(results, error, started_at, seconds, requests)

    def _pace(self, seconds_per_job: float, *, has_failed: bool) -> None:
        """Calls shrink at once when they run long or time out, and grow by doubling."""
        known = self._seconds_per_job
        if has_failed:
            self._seconds_per_job = max(2 * seconds_per_job, known or 0.25)
        else:
            self._seconds_per_job = max(seconds_per_job, (known or 0) / 2)

    def _note(self, keys: list[str]) -> None:
        if self._crashes:
            self._crashes.note(self.task, keys)


class KeyedCaller:
    """For a step with many keys. After a failure all rest, so each need not wait for its own."""

    def __init__(self, handler: JobHandler) -> None:
        self._caller = ModelCaller(handler)
        self.limit = self._caller.limit
        self.rests_until = 0.0

    @property
    def is_wary(self) -> bool:
        return self._caller.is_wary

    def ask(self, jobs: Sequence[Job], now: float) -> list[tuple[Any, Any]]:
        """The jobs that are done with, and their results."""
        if not jobs or now < self.rests_until:
            return []
        call = self._caller.run(jobs)
        if call.error:
            log.warning("%s", call.error)
            self.rests_until = max(now, time.time()) + _RETRY_SECONDS
        return call.results
