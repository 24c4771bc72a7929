"""Read the two topics from stored offsets. The output folder holds them, not a consumer group."""

import logging
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaError, KafkaTimeoutError, OffsetOutOfRangeError, RetriableError

from pipelines.sources.record import Kind, Offsets, Record
from schemas.errors import GistlineError

log = logging.getLogger(__name__)

T = TypeVar("T")

_MAX_RECORDS = 20_000
_MAX_BYTES = 32_000_000
_SECONDS_BETWEEN_DISCOVERIES = 2.0
_REQUEST_MS = 5_000
_LATEST_MS = 250_000_000_000_000  # A later timestamp is past the last year that a row can hold.


class Topics(NamedTuple):
    issues: str = "issues"
    comments: str = "comments"


def connect(make_client: Callable[..., T], brokers: str, wait: float, **options: Any) -> T:
    """A kafka-python client, once a broker answers within `wait` seconds."""
    give_up = time.monotonic() + wait
    told = False
    while True:
        try:
            return make_client(
                bootstrap_servers=brokers.split(","),
                client_id="gistline",
                bootstrap_timeout_ms=max(1_000, min(_REQUEST_MS, int(wait * 1000))),
                reconnect_backoff_max_ms=2_000,
                **options,
            )
        except (KafkaError, OSError):
            if time.monotonic() >= give_up:
                raise GistlineError(
                    f"No Kafka broker answered at {brokers} within {wait:g} s. Check --brokers, "
                    "or start a local one with `make kafka`."
                ) from None
            if not told:
                log.info("Waiting up to %g s for a Kafka broker at %s.", wait, brokers)
                told = True
            time.sleep(0.25)


class KafkaSource:
    def __init__(
        self, brokers: str, topics: Topics, offsets: Offsets, wait: float, *, bounded: bool
    ) -> None:
        """With `bounded`, read no further than the partitions and end offsets that exist now."""
        self.topics = topics
        self._brokers = brokers
        self._next = {TopicPartition(*partition): offset for partition, offset in offsets.items()}
        self._handed_over = dict(self._next)
        self._records: list[Record] = []
        self._ends: dict[TopicPartition, int] | None = None
        self._discovered_at = 0.0
        self._unreachable = False
        self._consumer = connect(
            KafkaConsumer,
            brokers,
            wait,
            enable_auto_commit=False,
            allow_auto_create_topics=False,
            auto_offset_reset="none",  # The default, "latest", would skip records silently.
            isolation_level="read_committed",  # The default would read aborted transactions.
            fetch_max_wait_ms=100,
            max_poll_records=_MAX_RECORDS,
        )
        try:
            self._discover()
            if bounded:
                partitions = list(self._consumer.assignment())
                self._ends = self._consumer.end_offsets(partitions) if partitions else {}
        except KafkaError as error:
            raise GistlineError(f"Cannot read the topics at {brokers}: {error}") from None

    def read(self, seconds: float, *, hold_issues: bool) -> tuple[list[Record], Offsets]:
        """The records that arrive within `seconds`, and the offsets that moved."""
        try:
            if time.monotonic() - self._discovered_at >= _SECONDS_BETWEEN_DISCOVERIES:
                self._discover()
            self._poll(time.monotonic() + seconds, hold_issues=hold_issues)
        except (RetriableError, KafkaTimeoutError) as error:
            if not self._unreachable:
                log.warning("Kafka at %s does not answer (%s). Waiting.", self._brokers, error)
            self._unreachable = True
            time.sleep(seconds)
        except KafkaError as error:
            raise GistlineError(f"Cannot read the topics at {self._brokers}: {error}") from None
        records, self._records = self._records, []
        moved = {
            p: offset for p, offset in self._next.items() if self._handed_over.get(p) != offset
        }
        self._handed_over |= moved
        return records, moved

    def is_at_end(self, topic: str) -> bool:
        """Whether a bounded source has read all of a topic."""
        return all(self._is_done(p) for p in self._consumer.assignment() if p.topic == topic)

    def close(self) -> None:
        self._consumer.close(autocommit=False, timeout_ms=_REQUEST_MS)

    def _discover(self) -> None:
        """Take up topics and partitions that have appeared."""
        self._discovered_at = time.monotonic()
        self._consumer.bootstrap(timeout_ms=_REQUEST_MS, refresh=True)  # topics() has no timeout.
        if self._unreachable:
            log.info("Kafka answers again.")
            self._unreachable = False
        if self._ends is not None:
            return
        partitions = {
            TopicPartition(topic, number)
            for topic in self._consumer.topics() & set(self.topics)
            for number in self._consumer.partitions_for_topic(topic)
        }
        if new := partitions - self._consumer.assignment():
            self._check_offsets(list(new))
            self._consumer.assign(list(partitions))
            for partition in new:
                self._consumer.seek(partition, self._next[partition])

    def _check_offsets(self, partitions: list[TopicPartition]) -> None:
        """Start new partitions at their beginning, and never pass over lost records silently."""
        firsts = self._consumer.beginning_offsets(partitions, timeout_ms=_REQUEST_MS)
        ends = self._consumer.end_offsets(partitions, timeout_ms=_REQUEST_MS)
        for partition in partitions:
            first, stored = firsts[partition], self._next.setdefault(partition, firsts[partition])
            if stored > ends[partition]:
                raise GistlineError(
                    f"This folder has read {partition.topic}[{partition.partition}] up to offset "
                    f"{stored}, but it ends at {ends[partition]}: the topic was recreated, or this "
                    "is another cluster. Check --brokers, or choose another --out."
                )
            if stored < first:
                origin = _origin(partition, stored)
                loss = f"offsets {stored} to {first - 1} left Kafka before they were read"
                log.warning("%s: %s. Check the topic's retention.", origin, loss)
                self._records.append(
                    Record(self._kind(partition), origin, b"", stored, damage=loss)
                )
                self._next[partition] = first

    def _poll(self, until: float, *, hold_issues: bool) -> None:
        size = 0
        while len(self._records) < _MAX_RECORDS and size < _MAX_BYTES:
            for partition in (partitions := self._consumer.assignment()):
                held = hold_issues and partition.topic == self.topics.issues
                idle = held or self._is_done(partition)
                (self._consumer.pause if idle else self._consumer.resume)(partition)
            if (seconds := until - time.monotonic()) <= 0:
                return
            if not partitions:
                time.sleep(seconds)
                return
            try:
                batches = self._consumer.poll(timeout_ms=seconds * 1000)
            except OffsetOutOfRangeError:
                self._check_offsets(list(partitions))
                for partition in partitions:
                    self._consumer.seek(partition, self._next[partition])
                return
            size += self._take(batches)

    def _take(self, batches: dict[TopicPartition, list[Any]]) -> int:
        """Keep the polled records, move the offsets past them, and return their size."""
        size = 0
        for partition, messages in batches.items():
            for m in messages:
                if m.offset < self._end(partition):
                    timestamp = m.timestamp * 1000 if 0 <= m.timestamp < _LATEST_MS else None
                    origin = _origin(partition, m.offset)
                    kind = self._kind(partition)
                    self._records.append(Record(kind, origin, m.value, m.offset, timestamp, m.key))
                    self._next[partition] = m.offset + 1
                    size += len(m.value or b"")
        for partition in self._consumer.assignment():
            # The position also passes transaction markers, which are no records.
            position = self._consumer.position(partition, timeout_ms=_REQUEST_MS) or 0
            self._next[partition] = max(self._next[partition], min(position, self._end(partition)))
        return size

    def _end(self, partition: TopicPartition) -> int:
        return sys.maxsize if self._ends is None else self._ends[partition]

    def _is_done(self, partition: TopicPartition) -> bool:
        return self._next[partition] >= self._end(partition)

    def _kind(self, partition: TopicPartition) -> Kind:
        return "issues" if partition.topic == self.topics.issues else "threads"


def _origin(partition: TopicPartition, offset: int) -> str:
    return f"{partition.topic}[{partition.partition}]@{offset}"
