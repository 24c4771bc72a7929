"""The one-machine stream driver: a bounded Beam pipeline per range of offsets."""

import logging
import math
import signal
import time
from contextlib import closing
from threading import Event

from pipelines.processor import Processor, open_processor
from pipelines.settings import Settings
from pipelines.sources.kafka import KafkaSource, Topics
from pipelines.tally import Tally
from schemas.errors import ServerUnavailableError
from schemas.inference import TASKS

log = logging.getLogger(__name__)

_BATCH_SECONDS = 0.5
_MAX_WAITING_ISSUES = 10_000  # Beyond this, issues wait in Kafka and not in the state.
_MAX_BACKOFF_SECONDS = 15.0


def stream(brokers: str, topics: Topics, settings: Settings, *, until_caught_up: bool) -> Tally:
    """Run until a signal or, with `until_caught_up`, the ends seen at the start are reached."""
    with open_processor(settings, TASKS, backfill=False) as job:
        source = KafkaSource(brokers, topics, job.offsets(), settings.wait, bounded=until_caught_up)
        with closing(source):
            job.await_models()
            log.info("Reading %s and %s from %s.", *topics, brokers)
            _run(job, source, until_caught_up=until_caught_up)
        return job.tally


def _run(job: Processor, source: KafkaSource, *, until_caught_up: bool) -> None:
    stop = _stop_on_signal()
    backoff = _Backoff()
    busy = False
    while not stop.is_set():
        records, offsets = source.read(
            _BATCH_SECONDS / 10 if busy else _BATCH_SECONDS,
            hold_issues=job.issues.waiting() >= _MAX_WAITING_ISSUES,
        )
        if offsets:
            job.ingest(records, offsets)

        due_by = time.time()
        if until_caught_up:  # Each thread is then summarized once, from all its events.
            due_by = math.inf if source.is_at_end(source.topics.comments) else -math.inf
        busy = False
        if backoff.is_over():
            try:
                busy = job.infer(due_by)
                if busy:
                    backoff.succeeded()
            except ServerUnavailableError as error:
                backoff.failed(error)

        if records or busy:
            job.tally.report_progress(job.waiting())
        if until_caught_up and all(map(source.is_at_end, source.topics)) and not job.waiting():
            return
    log.info("Stopped by a signal. The next start carries on from here.")


def _stop_on_signal() -> Event:
    """An event that the first SIGINT or SIGTERM sets. A second one interrupts the batch."""
    stop = Event()

    def on_signal(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    return stop


class _Backoff:
    """Spaces out the attempts on a model server that does not answer."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self._until = 0.0

    def is_over(self) -> bool:
        return time.monotonic() >= self._until

    def failed(self, error: ServerUnavailableError) -> None:
        self._seconds = min(_MAX_BACKOFF_SECONDS, self._seconds * 2 or 1.0)
        self._until = time.monotonic() + self._seconds
        log.warning("%s Nothing is lost; trying again in %g s.", error, self._seconds)

    def succeeded(self) -> None:
        if self._seconds:
            log.info("The model server answers again.")
        self._seconds = 0.0
