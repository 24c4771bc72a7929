"""One task's calls to its model: how many jobs go in a step, and what a failure means."""

import logging
import random
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from threading import Lock
from typing import Any

from gistline.pipelines.summarizing import SummaryJob
from gistline.pipelines.suspects import STRIKES, CrashLog, Suspects
from gistline.pipelines.transforms.inference import (
    BATCH_SIZES,
    Handler,
    Job,
    Outcome,
    TritonHandler,
)
from gistline.pipelines.transforms.running import BoundedRunner
from gistline.schemas.errors import GistlineError, ModelCrashError, WriteError
from gistline.schemas.inference import PROBES, Reply

log = logging.getLogger(__name__)

_CRASHED = f"the model crashed: it died {STRIKES} times on this record alone"
_CALLS_PER_STEP = 128  # Running a pipeline costs more than a quick model's call.
_alone_in_this_process = Lock()


@dataclass(frozen=True)
class Step:
    results: list[tuple[Job, Any]]
    """Of the jobs that are done with. The others stay waiting."""
    error: GistlineError | None
    started_at: float
    seconds: float
    requests: int = 0
    """How many of the jobs the model was asked."""


class Lane:
    """A step is one pipeline or, without a runner, a call. It runs one at a time, on any thread."""

    def __init__(
        self,
        handler: Handler,
        runner: BoundedRunner | None = None,
        crashes: CrashLog | None = None,
    ) -> None:
        self.task = handler.task
        self._handler = handler
        self._runner = runner
        self._crashes = crashes
        self._suspects = crashes.suspects[self.task] if crashes else Suspects()
        self._seconds_per_job: float | None = None

    @property
    def is_wary(self) -> bool:
        """Whether it is looking for a job that crashes the model."""
        return self._suspects.solo_steps > 0

    def await_model(self, seconds: float) -> None:
        """Wait for Triton, or load the engine. Outside Beam, a failure can be told plainly."""
        if isinstance(self._handler, TritonHandler):
            self._handler.load_model().wait_until_ready(seconds)
        else:
            self._handler.load_model()

    def model_name(self) -> str | None:
        """As rows have it."""
        (answer,) = self._handler.load_model().answer([PROBES[self.task]])
        return Reply.model_validate_json(answer).model

    def limit(self, seconds: float) -> int:
        """How many jobs make a step of about this length."""
        if self.is_wary:
            return 1
        size, pace = BATCH_SIZES[self.task], self._seconds_per_job
        fitting = min(size, 4 * seconds) if pace is None else seconds / pace
        return max(1, min(size * _CALLS_PER_STEP, int(fitting)))

    def run(self, jobs: Sequence[Job]) -> Step:
        started_at, is_solo = time.time(), self.is_wary
        if is_solo and self._suspects.is_guilty(jobs[0].key):
            self._suspects.settled(jobs[0].key)
            log.warning("Rejecting %s: %s.", jobs[0].key, _CRASHED, extra={"event": "poison"})
            return Step([(jobs[0], jobs[0].rejected(_CRASHED))], None, started_at, 0.0)
        with _alone_in_this_process if is_solo and self._crashes else nullcontext():
            if is_solo and (error := self._probe()):
                return Step([], error, started_at, time.time() - started_at)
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

    def _call(self, jobs: Sequence[Job]) -> Step:
        keys = [job.key for job in jobs]
        self._note(keys)
        started_at, started = time.time(), time.monotonic()
        output = self._infer(jobs)
        seconds = time.monotonic() - started
        # Keyed, because a runner may deliver a bundle twice.
        done = {outcome.index: outcome for outcome in output if not outcome.error}
        error = next((outcome.error for outcome in output if outcome.error), None)
        requests = len(jobs) - len({outcome.index for outcome in output if not outcome.was_asked})
        if isinstance(error, ModelCrashError):
            self._suspects.crashed([keys[o.index] for o in output if o.error and o.was_asked])
        for index in done:
            self._suspects.settled(keys[index])
        self._note([])
        # A long thread's time says nothing about how many short ones fit a step.
        if error or not (isinstance(jobs[0], SummaryJob) and jobs[0].is_long):
            self._pace(seconds / len(jobs), has_failed=error is not None)
        results = [(jobs[index], done[index].result) for index in sorted(done)]
        return Step(results, error, started_at, seconds, requests)

    def _infer(self, jobs: Sequence[Job]) -> list[Outcome]:
        if self._runner is None:
            return self._handler.infer_here(jobs)
        try:
            return self._runner.run(enumerate(jobs))
        except WriteError as full:
            return [Outcome(0, error=full)]

    def _pace(self, seconds_per_job: float, *, has_failed: bool) -> None:
        """Steps shrink at once when calls run long or time out, and grow by doubling."""
        known = self._seconds_per_job
        if has_failed:
            self._seconds_per_job = max(2 * seconds_per_job, known or 0.25)
        else:
            self._seconds_per_job = max(seconds_per_job, (known or 0) / 2)

    def _note(self, keys: list[str]) -> None:
        if self._crashes:
            self._crashes.note(self.task, keys)
