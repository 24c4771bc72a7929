"""An issue's rules over Beam's keyed state and timers."""

import time
from collections.abc import Iterator
from itertools import islice
from threading import Lock
from typing import Any

import apache_beam as beam
from apache_beam.coders import FloatCoder, StrUtf8Coder
from apache_beam.transforms.timeutil import TimeDomain
from apache_beam.transforms.userstate import (
    ReadModifyWriteStateSpec,
    TimerSpec,
    on_timer,
)
from apache_beam.utils.shared import Shared
from cachetools import FIFOCache

from gistline.pipelines.core.issue_rules import IssueRules
from gistline.pipelines.core.memory import MemoryIssue
from gistline.pipelines.core.titling import TitleJob
from gistline.pipelines.storage.state.images import decode_issue, encode_issue
from gistline.pipelines.transforms.calling import KeyedCaller
from gistline.pipelines.transforms.inference import JobHandler
from gistline.pipelines.transforms.resuming import Resumed

_GATHER_SECONDS = 0.5  # For more issues to join a call.
_STEP_SECONDS = 4.0
_BUNDLE_SECONDS = 15.0  # A runner cannot checkpoint while a bundle lasts.
_LONGEST_DELAY = 300.0
_REMEMBERED_JOBS = 2_000

_NOW, _KEY = beam.DoFn.TimestampParam, beam.DoFn.KeyParam
_ASK = TimerSpec("ask", TimeDomain.REAL_TIME)
_TIMER = beam.DoFn.TimerParam(_ASK)
_WAKE_AT = beam.DoFn.StateParam(ReadModifyWriteStateSpec("wake_at", FloatCoder()))
_KNOWN = beam.DoFn.StateParam(ReadModifyWriteStateSpec("known", StrUtf8Coder()))


class _Batcher:
    """Lets one worker's issues share a call, although a timer sees only its own issue's state.

    When one issue asks, the others that wait here go along, and find their results when their own
    timers fire. It is only a cache: what it loses is asked again.
    """

    def __init__(self, handler: JobHandler) -> None:
        self._caller = KeyedCaller(handler)
        self._expected: FIFOCache[str, TitleJob] = FIFOCache(_REMEMBERED_JOBS)
        self._answered: FIFOCache[str, tuple[TitleJob, Any]] = FIFOCache(_REMEMBERED_JOBS)
        self._suspects: list[TitleJob] = []
        self._lock, self._calling = Lock(), Lock()

    def expect(self, issue_id: str, job: TitleJob | None) -> None:
        with self._lock:
            self._expected.pop(issue_id, None)
            if job:
                self._expected[issue_id] = job
            else:
                self._answered.pop(issue_id, None)
                self._suspects = [own for own in self._suspects if own.version.issue.id != issue_id]

    def result(self, job: TitleJob, now: float, *, may_call: bool) -> Any:
        """None if the model has not answered for it."""
        with self._calling:
            if (result := self._take(job)) or not may_call:
                return result
            # After a crash, that call's jobs go alone until the guilty one is found, whoever asks.
            while suspect := self._suspects[:1]:
                if not self._ask(suspect, now):
                    return None
            if result := self._take(job):
                return result
            room = self._caller.limit(_STEP_SECONDS) - 1
            with self._lock:
                self._expected.pop(job.version.issue.id, None)
                jobs = [job, *islice(self._expected.values(), room)]
            self._ask(jobs, now)
            return self._take(job)

    def _ask(self, jobs: list[TitleJob], now: float) -> bool:
        """Returns whether all were answered."""
        answered = self._caller.ask(jobs, now)
        with self._lock:
            for job, result in answered:
                self._answered[key := job.version.issue.id] = job, result
                if self._expected.get(key) == job:
                    del self._expected[key]
            done = {job.key for job, _ in answered}
            unsettled = [job for job in self._suspects or jobs if job.key not in done]
            self._suspects = unsettled if self._caller.is_wary else []
        return len(answered) == len(jobs)

    def _take(self, job: TitleJob) -> Any:
        with self._lock:
            asked, result = self._answered.pop(job.version.issue.id, (None, None))
        return result if asked == job else None


class StepIssues(beam.DoFn):
    """From `(issue id, versions)` to effects. A version waits in the state until the model has
    answered, so a dead server holds up no input, and a deletion takes it away.
    """

    def __init__(self, rules: IssueRules, handler: JobHandler) -> None:
        self._rules = rules
        self._handler = handler
        self._shared = Shared()

    def setup(self) -> None:
        self._batcher: _Batcher = self._shared.acquire(lambda: _Batcher(self._handler))

    def start_bundle(self) -> None:
        self._calls_end_at = time.monotonic() + _BUNDLE_SECONDS

    def process(
        self,
        element: tuple[str, Any],
        now: Any = _NOW,
        known: Any = _KNOWN,
        wake_at: Any = _WAKE_AT,
        timer: Any = _TIMER,
    ) -> Iterator[Any]:
        (issue_id, versions), state, now = element, decode_issue(known.read()), float(now)
        header, was_waiting = state.header, state.has_waiting()
        for version in versions:
            if not isinstance(version, Resumed):
                yield from self._rules.on_version(state, version, now, newest_only=True)
            elif version.revision == header.revision and not header.current_row:
                state.add_waiting(*version, now)
        known.write(encode_issue(issue_id, state))
        self._batcher.expect(issue_id, self._job(state))
        if state.has_waiting() and not was_waiting:
            wake_at.write(at := now + _GATHER_SECONDS)
            timer.set(at)

    @on_timer(_ASK)  # type: ignore[untyped-decorator]
    def wake(
        self,
        issue_id: str = _KEY,
        known: Any = _KNOWN,
        wake_at: Any = _WAKE_AT,
        timer: Any = _TIMER,
    ) -> Iterator[Any]:
        state, now = decode_issue(known.read()), max(time.time(), wake_at.read() or 0)
        wake_at.clear()
        if not (job := self._job(state)):
            return
        may_call = time.monotonic() < self._calls_end_at
        if result := self._batcher.result(job, now, may_call=may_call):
            state.header.current_row = None  # Before a failure, another row may have followed it.
            yield from self._rules.on_reply(state, job, result)
            known.write(encode_issue(issue_id, state))
            return
        # The longer it has waited, the more issues probably do, and the less often each looks.
        self._batcher.expect(issue_id, job)
        waited = now - state.waiting[job.revision][1]
        wake_at.write(at := now + min(_LONGEST_DELAY, 1 + waited / 4))
        timer.set(at)

    def _job(self, state: MemoryIssue) -> TitleJob | None:
        """Only the newest version waits."""
        waiting = state.waiting.items()
        return next((self._rules.job(state.header, v, n) for n, (v, _) in waiting), None)
