"""Read the two topics from a stored position. The output folder holds it, not a consumer group."""

import logging
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition, errors

from gistline.pipelines.core.record import Kind, Offsets, Position, Record
from gistline.pipelines.settings import Brokers, Subscription
from gistline.pipelines.sources.kafka.connection import REQUEST_MS, connect, talking_to
from gistline.schemas.errors import BadRecordError, GistlineError

log = logging.getLogger(__name__)

_MAX_RECORDS = 20_000
_MAX_BYTES = 32_000_000
_SECONDS_BETWEEN_DISCOVERIES = 2.0
_LATEST_MS = 250_000_000_000_000  # A later timestamp is past the last year that a row can hold.


class Batch(NamedTuple):
    records: list[Record]
    """Among them, one marked as damaged for each stretch of records that Kafka has lost."""
    position: Position
    """After them."""
    lag: Offsets
    """How many offsets each partition has beyond that."""


class _Topic(NamedTuple):
    id: str | None
    """None on a broker before 2.8."""
    partitions: list[TopicPartition]


class _TopicChangedError(Exception):
    """What was just read may be of another topic with the same name."""


class KafkaSource:
    """It connects on the first read, and anew after any failure."""

    def __init__(self, brokers: Brokers, subscription: Subscription, position: Position) -> None:
        self._brokers = brokers
        self._wanted = subscription
        self._position = position
        self._records: list[Record] = []
        self._admin: Any = None
        self._consumer: Any = None
        self._discovered_at = 0.0
        self._ends: Offsets = {}
        self._bounds: Offsets | None = None
        self._truncated: Offsets = {}

    def read(self, seconds: float, *, hold_issues: bool = False) -> Batch:
        """The records that arrive within `seconds`. After an error the position has not moved."""
        before, self._position, self._records = self._position, deepcopy(self._position), []
        try:
            with talking_to(self._brokers, "read the topics"):
                self._read(time.monotonic() + seconds, hold_issues=hold_issues)
        except (GistlineError, _TopicChangedError) as error:
            self._records = []
            self.rewind(before)
            if isinstance(error, GistlineError):
                raise
        for loss in (record for record in self._records if record.damage):
            facts = {"event": "records_lost", "origin": loss.origin}
            log.warning("%s: %s.", loss.origin, loss.damage, extra=facts)
        offsets = self._position.offsets
        lag = {p: max(0, end - offsets.get(p, 0)) for p, end in self._ends.items()}
        return Batch(self._records, self._position, lag)

    def rewind(self, position: Position) -> None:
        self.close()
        self._position = position

    def is_at_end(self, topic: str) -> bool:
        """Whether a source that reads until it has caught up has read all of a topic."""
        return self._bounds is not None and all(
            self._is_done(partition) for partition in self._bounds if partition[0] == topic
        )

    def close(self) -> None:
        admin, consumer, self._admin, self._consumer = self._admin, self._consumer, None, None
        with suppress(errors.KafkaError):
            if admin:
                admin.close()
            if consumer:
                consumer.close(autocommit=False, timeout_ms=1_000)

    def _read(self, until: float, *, hold_issues: bool) -> None:
        if self._consumer is None:
            self._connect()
        if time.monotonic() - self._discovered_at >= _SECONDS_BETWEEN_DISCOVERIES:
            self._discover()
        try:
            self._poll(until, hold_issues=hold_issues)
        except errors.OffsetOutOfRangeError:
            self._consumer.unsubscribe()  # Each partition's offset is then checked anew.
            self._discovered_at = 0.0
        except errors.LogTruncationError as error:
            self._truncated |= {p: o.offset if o else 0 for p, o in error.divergent_offsets.items()}
            raise _TopicChangedError from None
        # Records are fetched by the topic's name, so only its id tells whose they are.
        if self._records and any(map(self._was_recreated, self._describe().items())):
            raise _TopicChangedError

    def _connect(self) -> None:
        self._admin = connect(KafkaAdminClient, self._brokers, request_timeout_ms=REQUEST_MS)
        known, cluster = self._position.cluster, self._admin.describe_cluster()["cluster_id"]
        if known not in (None, cluster) and not self._wanted.accept_new_cluster:
            raise GistlineError(
                f"This folder has read from the Kafka cluster {known}, and "
                f"{self._brokers.addresses} belongs to {cluster}. Check --brokers, or give "
                "--new-cluster to read its topics from their beginning."
            )
        self._position = self._position._replace(cluster=cluster)
        self._consumer = connect(
            KafkaConsumer,
            self._brokers,
            enable_auto_commit=False,
            allow_auto_create_topics=False,
            auto_offset_reset="none",  # The default, "latest", would skip records silently.
            isolation_level="read_committed",  # The default would read aborted transactions.
            max_poll_records=_MAX_RECORDS,
            metrics_enabled=False,
        )
        self._discovered_at = 0.0

    def _describe(self) -> dict[str, _Topic]:
        """The topics that exist."""
        found = {}
        for topic in self._admin.describe_topics(list(self._wanted.topics)):
            name, error = topic["name"], errors.for_code(topic["error_code"])
            if error is errors.NoError:
                own, readers = self._wanted.share
                numbers = (p["partition_index"] for p in topic["partitions"])
                partitions = [TopicPartition(name, n) for n in numbers if n % readers == own]
                found[name] = _Topic(str(topic.get("topic_id") or "") or None, partitions)
            elif error is not errors.UnknownTopicOrPartitionError:
                raise error(name)
        return found

    def _was_recreated(self, item: tuple[str, _Topic]) -> bool:
        name, topic = item
        return self._position.topic_ids.get(name) not in (None, topic.id)

    def _discover(self) -> None:
        """Follow topics and partitions as they come and go."""
        topics, assigned = self._describe(), self._consumer.assignment()
        for name in {p.topic for p in assigned} - topics.keys():
            log.warning("The topic '%s' was deleted.", name, extra={"event": "topic_deleted"})
        recreated = dict(filter(self._was_recreated, topics.items()))
        if any(partition.topic in recreated for partition in assigned):
            raise _TopicChangedError  # The consumer may hold records of either.
        for name in recreated:
            self._start_over(name)
        partitions = [partition for topic in topics.values() for partition in topic.partitions]
        self._ends = _listed(self._consumer.end_offsets, partitions)
        if new := [partition for partition in partitions if partition not in assigned]:
            self._place(new)
        if set(partitions) != assigned:
            self._consumer.unsubscribe()
            self._consumer.assign(partitions)
            for partition in partitions:
                self._consumer.seek(partition, self._position.offsets[partition])
        for name in self._wanted.topics:
            known = self._position.topic_ids.get(name)
            self._position.topic_ids[name] = topics[name].id if name in topics else known
        if self._wanted.until_caught_up:
            bounds = self._ends if self._bounds is None else self._bounds
            self._bounds = {
                p: end if p[0] in recreated else min(end, bounds.get(p, 0))
                for p, end in self._ends.items()
            }
        self._discovered_at = time.monotonic()

    def _start_over(self, topic: str) -> None:
        for partition in [p for p in self._position.offsets if p[0] == topic]:
            del self._position.offsets[partition]
        self._lost(
            topic,
            topic,
            "the topic was recreated: what it held unread is lost, and it is now read from its "
            "beginning",
        )

    def _place(self, partitions: list[TopicPartition]) -> None:
        """Find where to read each partition, and never pass over lost records silently."""
        firsts = _listed(self._consumer.beginning_offsets, partitions)
        unseen = [p for p in partitions if p.topic not in self._position.topic_ids]
        self._position.offsets.update(self._starts(unseen, firsts))
        for partition in partitions:
            offset = self._position.offsets.get(partition, 0)
            origin = _origin(partition, offset)
            if offset > self._ends[partition] or partition in self._truncated:
                offset = max(firsts[partition], self._truncated.pop(partition, 0))
                loss = f"the partition was cut back or recreated: it is read again from {offset}"
                self._lost(partition.topic, origin, loss)
            elif offset < firsts[partition]:
                loss = (
                    f"offsets {offset} to {firsts[partition] - 1} left Kafka before they were read"
                )
                self._lost(partition.topic, origin, f"{loss}; check the topic's retention")
                offset = firsts[partition]
            self._position.offsets[partition] = offset

    def _starts(self, partitions: list[TopicPartition], firsts: Offsets) -> Offsets:
        start = self._wanted.start
        if isinstance(start, str) or not partitions:
            return {p: (firsts if start == "beginning" else self._ends)[p] for p in partitions}
        starts = {}
        for p in partitions:  # One by one: among several, one with no known leader looks empty.
            found = self._consumer.offsets_for_times({p: -(-start // 1000)}, REQUEST_MS)[p]
            starts[p] = min(found.offset if found else sys.maxsize, self._ends[p])
        return starts

    def _lost(self, topic: str, origin: str, what: str) -> None:
        self._records.append(
            Record(self._kind(topic), origin, b"", 0, damage=BadRecordError(what, "records lost"))
        )

    def _poll(self, until: float, *, hold_issues: bool) -> None:
        size = 0
        while len(self._records) < _MAX_RECORDS and size < _MAX_BYTES:
            is_reading = False
            for partition in self._consumer.assignment():
                held = hold_issues and partition.topic == self._wanted.topics.issues
                idle = held or self._is_done(partition)
                (self._consumer.pause if idle else self._consumer.resume)(partition)
                is_reading |= not idle
            if (seconds := until - time.monotonic()) <= 0:
                return
            if not is_reading:
                time.sleep(0 if self._records else seconds)
                return
            size += self._take(self._consumer.poll(timeout_ms=seconds * 1000))
            if len(self._records) < _MAX_RECORDS and size and self._has_little_left():
                # Each poll has a cost, so let a trickle gather.
                time.sleep(max(0.0, min(0.1, until - time.monotonic())))

    def _has_little_left(self) -> bool:
        offsets = self._position.offsets
        ahead = (
            (self._consumer.highwater(p) or 0) - offsets[p] for p in self._consumer.assignment()
        )
        return self._bounds is None and sum(max(0, count) for count in ahead) < 1_000

    def _take(self, batches: dict[TopicPartition, list[Any]]) -> int:
        """Keep the polled records, move the offsets past them, and return their size."""
        size, offsets = 0, self._position.offsets
        for partition, messages in batches.items():
            kind, bound = self._kind(partition.topic), self._bound(partition)
            for m in messages:
                if m.offset < bound:
                    timestamp = m.timestamp * 1000 if 0 <= m.timestamp < _LATEST_MS else None
                    origin = _origin(partition, m.offset)
                    self._records.append(Record(kind, origin, m.value, m.offset, timestamp, m.key))
                    offsets[partition] = m.offset + 1
                    size += len(m.value or b"")
        for partition in self._consumer.assignment():
            # The position also passes transaction markers, which are no records.
            position = self._consumer.position(partition, timeout_ms=REQUEST_MS) or 0
            offsets[partition] = max(offsets[partition], min(position, self._bound(partition)))
        return size

    def _bound(self, partition: tuple[str, int]) -> int:
        return sys.maxsize if self._bounds is None else self._bounds[partition]

    def _is_done(self, partition: tuple[str, int]) -> bool:
        return self._position.offsets.get(partition, 0) >= self._bound(partition)

    def _kind(self, topic: str) -> Kind:
        return "issues" if topic == self._wanted.topics.issues else "threads"


def _listed(ask: Callable[..., Offsets], partitions: list[TopicPartition]) -> Offsets:
    """kafka-python waits for a partition's leader only if it is asked about no other."""
    try:
        return ask(partitions, REQUEST_MS) if partitions else {}
    except KeyError:
        return {p: ask([p], REQUEST_MS)[p] for p in partitions}


def _origin(partition: TopicPartition, offset: int) -> str:
    return f"{partition.topic}[{partition.partition}]@{offset}"
