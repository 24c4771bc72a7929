"""The stream's state in Beam's keyed state and timers.

Beam has no cycles, so an answer can reach its key's state only if the model is called there.
All state is JSON or a versioned database, so that a later release can read a savepoint.
"""

import hashlib
import json
import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

import apache_beam as beam
from apache_beam.coders import BytesCoder, FloatCoder, StrUtf8Coder
from apache_beam.metrics import Metrics
from apache_beam.transforms.timeutil import TimeDomain
from apache_beam.transforms.userstate import (
    BagStateSpec,
    ReadModifyWriteStateSpec,
    TimerSpec,
    on_timer,
)

from gistline.pipelines.cluster.issue_key import Admission, decode_job, encode_job
from gistline.pipelines.cluster.thread_key import Arrival, ThreadKey
from gistline.pipelines.lane import Lane
from gistline.pipelines.settings import Settings
from gistline.pipelines.shared.storage import Storage
from gistline.pipelines.subjects import Rejection, Subject
from gistline.pipelines.summarizing import Policy
from gistline.pipelines.transforms.inference import Job, handlers_for
from gistline.schemas.inference import Task
from gistline.schemas.rows import RejectRow

log = logging.getLogger(__name__)

_RETRY_SECONDS = 5.0
_GATHER_SECONDS = 0.5  # For more issues to join a call.
_STEP_SECONDS = 4.0
_AT_ONCE = 0.01

_NOW, _KEY = beam.DoFn.TimestampParam, beam.DoFn.KeyParam
_WAKE = TimerSpec("wake", TimeDomain.REAL_TIME)
_ASK = TimerSpec("ask", TimeDomain.REAL_TIME)
_TIMER, _ASK_TIMER = beam.DoFn.TimerParam(_WAKE), beam.DoFn.TimerParam(_ASK)
_ARRIVALS = beam.DoFn.StateParam(BagStateSpec("arrivals", BytesCoder()))
_IMAGE = beam.DoFn.StateParam(ReadModifyWriteStateSpec("image", BytesCoder()))
_TIMES = beam.DoFn.StateParam(ReadModifyWriteStateSpec("times", StrUtf8Coder()))
_KNOWN = beam.DoFn.StateParam(ReadModifyWriteStateSpec("known", StrUtf8Coder()))
_JOBS = beam.DoFn.StateParam(BagStateSpec("jobs", StrUtf8Coder()))
_WAKE_AT = beam.DoFn.StateParam(ReadModifyWriteStateSpec("wake_at", FloatCoder()))


class _Asking(beam.DoFn):
    def __init__(self, task: Task, settings: Settings) -> None:
        self._task = task
        self._settings = settings

    def setup(self) -> None:
        (handler,) = handlers_for(self._settings, [self._task])
        self._lane = Lane(handler)
        self._rests_until = 0.0  # After a failure, so that each key does not wait for its own.

    def _ask(self, jobs: Sequence[Job], now: float) -> list[tuple[Any, Any]]:
        """The jobs that are done with, and their results."""
        if not jobs or now < self._rests_until:
            return []
        step = self._lane.run(jobs)
        if step.error:
            log.warning("%s", step.error)
            self._rests_until = max(now, time.time()) + _RETRY_SECONDS
        return step.results


class FoldThreads(_Asking):
    """From `(thread id, Arrival)` to rows and notes.

    A like is appended to a bag. The thread is opened only when its one timer fires: to fold the
    bag in, to ask the model, or, after a long quiet, to move it to the folder.
    """

    def __init__(self, settings: Settings, policy: Policy, storage: Storage) -> None:
        super().__init__("threads", settings)
        self._policy = policy
        self._storage = storage

    def process(
        self,
        element: tuple[str, Any],
        arrivals: Any = _ARRIVALS,
        times: Any = _TIMES,
        timer: Any = _TIMER,
    ) -> None:
        arrival = element[1]
        arrivals.add(arrival.encode())
        looked_at, wake_at = json.loads(times.read() or "[0, null]")
        wanted = arrival.wanted_by(looked_at, self._settings.timing)
        if wake_at is None or wanted < wake_at:
            times.write(json.dumps([looked_at, wanted]))
            timer.set(wanted)

    @on_timer(_WAKE)  # type: ignore[untyped-decorator]
    def wake(
        self,
        thread_id: str = _KEY,
        arrivals: Any = _ARRIVALS,
        image: Any = _IMAGE,
        times: Any = _TIMES,
        timer: Any = _TIMER,
    ) -> Iterator[Any]:
        if not (planned := times.read()):
            return
        now, timing = max(time.time(), json.loads(planned)[1]), self._settings.timing
        new = [Arrival.decode(stored) for stored in arrivals.read()]
        put_away = f"_state/threads/{hashlib.sha256(thread_id.encode()).hexdigest()}"
        stored = image.read() or self._storage.read(put_away)
        with closing(ThreadKey(thread_id, stored, self._policy, timing)) as thread:
            looked_at, work_at = thread.times()
            if stored and not (new or work_at) and now >= looked_at + timing.archive_after:
                self._storage.write(put_away, stored)
                image.clear()
                times.clear()
                return
            urgent, note = thread.absorb(new, now)
            yield from [*urgent, *thread.look(now)]
            # Rows leave when the call ends, so one without deleted text goes first, alone.
            for job, result in self._ask([] if urgent else thread.jobs(now), now):
                yield from thread.complete(job, result, now)
            looked_at, work_at = thread.times()
            image.write(stored := thread.image())
        if note:
            yield note
            if self._storage.read(put_away):  # That copy has the deleted text.
                self._storage.write(put_away, stored)
        arrivals.clear()
        if work_at is None:
            wake_at = looked_at + timing.archive_after
        else:
            wake_at = work_at if work_at > now else self._rests_until
        wake_at = max(wake_at, now + _AT_ONCE)
        times.write(json.dumps([looked_at, wake_at]))
        timer.set(wake_at)


class AdmitIssues(beam.DoFn):
    """From `(issue id, versions)` to `TitleJob`s, and to the rows and notes of deletions."""

    def setup(self) -> None:
        self._admission = Admission()

    def process(self, element: tuple[str, Any], known: Any = _KNOWN) -> Iterator[Any]:
        admitted = self._admission.admit(known.read(), element[1])
        known.write(admitted.known)
        count_skips(admitted.skips)
        yield from [*admitted.jobs, *admitted.deletions, *filter(None, [admitted.note])]


class WriteTitles(_Asking):
    """From `(shard, job)` to rows. Jobs wait in the state, so a dead server holds up no input."""

    def __init__(self, settings: Settings) -> None:
        super().__init__("titles", settings)

    def process(
        self,
        element: tuple[int, Any],
        now: Any = _NOW,
        jobs: Any = _JOBS,
        wake_at: Any = _WAKE_AT,
        timer: Any = _ASK_TIMER,
    ) -> None:
        jobs.add(encode_job(element[1]))
        if wake_at.read() is None:
            wake_at.write(at := float(now) + _GATHER_SECONDS)
            timer.set(at)

    @on_timer(_ASK)  # type: ignore[untyped-decorator]
    def wake(
        self, jobs: Any = _JOBS, wake_at: Any = _WAKE_AT, timer: Any = _ASK_TIMER
    ) -> Iterator[Any]:
        now, waiting = max(time.time(), wake_at.read() or 0), list(jobs.read())
        first = waiting[: self._lane.limit(_STEP_SECONDS)]
        taken = {decode_job(stored, self._settings): stored for stored in first}
        results = self._ask(list(taken), now)
        for job, row in results:
            waiting.remove(taken[job])
            subjects = [Subject("issues", job.version.issue.id)]
            yield Rejection(row, subjects) if isinstance(row, RejectRow) else row
        if results:
            jobs.clear()
            for stored in waiting:
                jobs.add(stored)
        wake_at.clear()
        if waiting:
            wake_at.write(at := max(now + _AT_ONCE, self._rests_until))
            timer.set(at)


def count_skips(skips: Mapping[str, int]) -> None:
    for reason, count in skips.items():
        Metrics.counter("gistline", f"skipped: {reason}").inc(count)
