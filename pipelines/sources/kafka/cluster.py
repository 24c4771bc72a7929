"""Ask a Kafka cluster about its topics, and about the logs of their partitions."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition, errors
from kafka.protocol.consumer import OffsetForLeaderEpochRequest

from gistline.pipelines.core.record import Offsets
from gistline.pipelines.settings import Brokers
from gistline.pipelines.sources.kafka.connection import REQUEST_MS, connect, create_no_topics

NO_EPOCH = -1
_LEADER_MS = 3_000  # All partitions wait so long for a leader that has died and is still listed.


class Leader(NamedTuple):
    node: int
    """Below 0 if the partition has none."""
    epoch: int
    """It rises with each election."""


class Topic(NamedTuple):
    id: str | None
    """None on a broker before 2.8."""
    leaders: dict[TopicPartition, Leader]


class Cluster:
    def __init__(self, brokers: Brokers, max_records: int) -> None:
        self._admin = connect(KafkaAdminClient, brokers, request_timeout_ms=REQUEST_MS)
        self.consumer: Any = None
        try:
            self.id: str = self._admin.describe_cluster()["cluster_id"]
            self.consumer = connect(
                KafkaConsumer,
                brokers,
                enable_auto_commit=False,
                auto_offset_reset="none",  # The default, "latest", would skip records silently.
                isolation_level="read_committed",  # The default would read aborted transactions.
                max_poll_records=max_records,
                request_timeout_ms=REQUEST_MS,
                metrics_enabled=False,
            )
        except BaseException:
            self.close()
            raise
        create_no_topics(self.consumer)

    def close(self) -> None:
        with suppress(errors.KafkaError):
            self._admin.close()
            if self.consumer:
                self.consumer.close(autocommit=False, timeout_ms=1_000)

    def topics(self, names: Iterable[str]) -> dict[str, Topic]:
        """Those that exist."""
        found = {}
        for topic in self._admin.describe_topics(list(names)):
            name, error = topic["name"], errors.for_code(topic["error_code"])
            if error is errors.NoError:
                leaders = {
                    TopicPartition(name, own["partition_index"]): Leader(
                        own["leader_id"], own.get("leader_epoch", NO_EPOCH)
                    )
                    for own in topic["partitions"]
                }
                found[name] = Topic(str(topic.get("topic_id") or "") or None, leaders)
            elif error is not errors.UnknownTopicOrPartitionError:
                raise error(name)
        return found

    def firsts(self, partitions: Sequence[TopicPartition]) -> Offsets:
        return _listed(self.consumer.beginning_offsets, partitions)

    def ends(self, partitions: Sequence[TopicPartition]) -> Offsets:
        return _listed(self.consumer.end_offsets, partitions)

    def first_since(self, partition: TopicPartition, micros: int) -> int | None:
        found = self.consumer.offsets_for_times({partition: -(-micros // 1000)}, REQUEST_MS)
        return int(found[partition].offset) if found[partition] else None

    def end_of_epoch(
        self, partition: TopicPartition, leader: Leader, epoch: int
    ) -> tuple[int, int]:
        """The leader's newest epoch up to that one, and the offset at which its log leaves it.

        Both are below 0 if it knows none. kafka-python has no public call for this request.
        """
        asked = [(partition.topic, [(partition.partition, leader.epoch, epoch)])]
        request = OffsetForLeaderEpochRequest(replica_id=-1, topics=asked)
        manager = self.consumer._manager

        async def ask() -> Any:
            return await manager.wait_for(manager.send(request, node_id=leader.node), _LEADER_MS)

        (answer,) = manager.run(ask).topics[0].partitions
        if answer.error_code:
            raise errors.for_code(answer.error_code)(str(partition))
        return answer.leader_epoch, answer.end_offset

    def epoch_before(self, partition: TopicPartition, leader: Leader, offset: int) -> int:
        """That of the record before an offset."""
        epoch = leader.epoch
        while epoch > 0:
            earlier, end = self.end_of_epoch(partition, leader, epoch - 1)
            if end < offset:
                break
            epoch = earlier
        return epoch


def _listed(ask: Callable[..., Offsets], partitions: Sequence[TopicPartition]) -> Offsets:
    """kafka-python waits for a partition's leader only if it is asked about no other."""
    try:
        return ask(list(partitions), _LEADER_MS) if partitions else {}
    except KeyError:
        return {p: ask([p], _LEADER_MS)[p] for p in partitions}
