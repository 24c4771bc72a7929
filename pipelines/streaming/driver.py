"""The one-machine stream driver: a bounded Beam pipeline per range of offsets.

One thread owns the state and makes every commit. Whatever waits for Kafka, a model or a large file
is an errand, so none of them holds up another.
"""

import logging
import math
import time
from concurrent.futures import Future
from contextlib import ExitStack, closing
from functools import partial
from typing import Literal

from gistline.pipelines.lane import Step
from gistline.pipelines.processor import Processor, open_processor
from gistline.pipelines.settings import Brokers, Outlets, Settings, Subscription
from gistline.pipelines.sources.connection import patiently
from gistline.pipelines.sources.kafka import Batch, KafkaSource
from gistline.pipelines.state.database import load_position
from gistline.pipelines.streaming.chores import Chores
from gistline.pipelines.streaming.errands import Errands
from gistline.pipelines.streaming.metrics import serving
from gistline.pipelines.streaming.monitor import Monitor
from gistline.pipelines.streaming.stopping import Stop
from gistline.pipelines.tally import Tally
from gistline.pipelines.transforms.ingest import Parsed, Parser
from gistline.pipelines.upkeep import keep_up
from gistline.schemas.errors import BrokerUnavailableError, ServerUnavailableError, WriteError
from gistline.schemas.inference import TASKS, Task

log = logging.getLogger(__name__)

_BATCH_SECONDS = 0.8
_LIVE_STEP_SECONDS: dict[Task, float] = {"titles": 4.0, "threads": 1.0}
_CATCH_UP_STEP_SECONDS = 15.0
_HEARTBEAT_SECONDS = 10.0
_STOP_SECONDS = 5.0
_FAR_BEHIND = 100_000  # Thread events. Rows are then out of date as they are written,
_BACKLOG_DELAY = 30.0  # so threads wait this many seconds longer, and the backlog goes sooner.
_MAX_WAITING_ISSUES = 10_000  # Beyond this, issues wait in Kafka and not in the state.


def stream(
    brokers: Brokers, subscription: Subscription, outlets: Outlets, settings: Settings, stop: Stop
) -> Tally:
    """Run until `stop` or, with `until_caught_up`, the ends seen at the start are reached."""
    with open_processor(settings, TASKS) as (job, parser), ExitStack() as stack:
        monitor = Monitor(job, outlets.unhealthy_after)
        monitor.update("starting")
        if outlets.metrics_port:
            stack.enter_context(
                serving(monitor.metrics, outlets.metrics_host, outlets.metrics_port)
            )
        stack.callback(monitor.update, "stopped")
        loop = _Loop(job, parser, monitor, brokers, subscription, outlets, settings)
        with closing(loop):
            loop.start()
            log.info("Reading %s and %s from %s.", *subscription.topics, brokers.addresses)
            monitor.update("running")
            loop.run(stop)
        return job.tally


class _Loop:
    def __init__(
        self,
        job: Processor,
        parser: Parser,
        monitor: Monitor,
        brokers: Brokers,
        subscription: Subscription,
        outlets: Outlets,
        settings: Settings,
    ) -> None:
        self._job = job
        self._parser = parser
        self._monitor = monitor
        self._settings = settings
        self._topics = subscription.topics
        self._is_bounded = subscription.until_caught_up
        self._heartbeat = min(_HEARTBEAT_SECONDS, outlets.unhealthy_after / 4)
        self._position = load_position(job.folder.db)
        self._source = KafkaSource(brokers, subscription, self._position)
        self._ended: set[str] = set()  # The topics that are committed up to their bounds.
        self._delay = 0.0
        self._errands = Errands()
        self._chores = Chores(job, monitor, self._errands, brokers, outlets, settings.timing)

    def start(self) -> None:
        """Commit where to start before waiting for the models: "the end" is the end as of now."""
        self._job.enforce_word_list()
        batch = patiently(lambda: self._source.read(0), self._settings.wait)
        self._ingest(batch, self._parser.parse(batch.records))
        for lane in self._job.lanes.values():
            lane.await_model(self._settings.wait)
        self._ingest(batch._replace(records=[]), Parsed())

    def run(self, stop: Stop) -> None:
        stop.defer(self._errands.ring)
        while not stop.is_asked:
            if self._turn(start_more=True):
                return self._finish()
        give_up = time.monotonic() + _STOP_SECONDS
        while self._errands.out and time.monotonic() < give_up:
            self._turn(start_more=False)
        self._chores.finish(self._position.offsets, max(1.0, give_up - time.monotonic()))
        log.info("Stopped by a signal. The next start carries on from here.")
        return None

    def close(self) -> None:
        if "kafka" not in self._errands.out:
            self._source.close()
        self._chores.close()

    def _turn(self, *, start_more: bool) -> bool:
        """Commit what has ended, start what can be started, and wait. True if nothing is left."""
        job, monitor, has_more = self._job, self._monitor, False
        committed_at = job.folder.committed_at
        try:
            if monitor.may_try("disk"):
                self._errands.collect()
                has_more = start_more and self._start_work()
                if job.folder.committed_at != committed_at:
                    monitor.succeeded("disk")
        except WriteError as error:
            if self._is_bounded:
                raise
            monitor.failed("disk", error)
        monitor.update()
        job.tally.report_progress(job.waiting)
        if self._is_caught_up():
            return True
        self._errands.wait(0 if has_more else _BATCH_SECONDS)
        return False

    def _start_work(self) -> bool:
        """True if there is more to do at once."""
        job = self._job
        if self._is_free("kafka") and not self._is_read():
            hold_issues = job.issues.waiting() >= _MAX_WAITING_ISSUES
            self._errands.start("kafka", partial(self._read, hold_issues), self._on_batch)
        has_more = job.look(self._due_by(), exact=self._is_bounded)
        for task, lane in job.lanes.items():
            seconds = _CATCH_UP_STEP_SECONDS if self._is_bounded else _LIVE_STEP_SECONDS[task]
            seconds = min(seconds, self._settings.deadline / 4)
            if self._is_free(task) and (jobs := job.next_jobs(task, self._due_by(), seconds)):
                self._monitor.calling(task)
                self._errands.start(task, partial(lane.run, jobs), partial(self._on_step, task))
        self._chores.start(self._position.offsets)
        return job.archive() or has_more

    def _due_by(self) -> float:
        if self._is_bounded:  # Each thread is then summarized once, from all its events.
            return math.inf if self._topics.comments in self._ended else -math.inf
        return time.time() - self._delay

    def _is_free(self, name: Task | Literal["kafka"]) -> bool:
        return name not in self._errands.out and self._monitor.may_try(name)

    def _read(self, hold_issues: bool) -> tuple[Batch, Parsed]:
        batch = self._source.read(_BATCH_SECONDS, hold_issues=hold_issues)
        return batch, self._parser.parse(batch.records)

    def _on_batch(self, outcome: Future[tuple[Batch, Parsed]]) -> None:
        try:
            batch, parsed = outcome.result()
        except BrokerUnavailableError as error:
            self._monitor.failed("kafka", error)
        except WriteError as error:  # Beam's scratch files: the batch is lost, so read it again.
            self._source.rewind(self._position)
            self._monitor.failed("kafka", error)
        else:
            self._monitor.succeeded("kafka")
            self._ingest(batch, parsed)

    def _ingest(self, batch: Batch, parsed: Parsed) -> None:
        """Even with nothing new there is a commit now and then, as a sign of life."""
        is_due = time.time() - self._job.folder.committed_at >= self._heartbeat
        if parsed.records or batch.position != self._position or is_due:
            self._job.ingest(parsed, batch.position)
        self._position = batch.position
        self._ended = set(filter(self._source.is_at_end, self._topics))
        behind = sum(n for (topic, _), n in batch.lag.items() if topic == self._topics.comments)
        self._delay = _BACKLOG_DELAY if behind > _FAR_BEHIND else 0.0
        self._monitor.lagging(batch.lag)

    def _on_step(self, task: Task, outcome: Future[Step]) -> None:
        step = outcome.result()
        self._job.complete(step)
        self._monitor.called(task, step)
        if step.error is None:
            self._monitor.succeeded(task)
        elif isinstance(step.error, ServerUnavailableError | WriteError):
            self._monitor.failed(task, step.error)
        else:
            raise step.error

    def _is_read(self) -> bool:
        return self._ended == set(self._topics)

    def _is_caught_up(self) -> bool:
        return self._is_read() and not self._job.waiting() and self._chores.are_done()

    def _finish(self) -> None:
        keep_up(self._job.folder, deleted_by=math.inf)
        self._chores.finish(self._position.offsets, _STOP_SECONDS)
