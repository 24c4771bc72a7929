"""What a stream writes to Kafka: a copy of its offsets, and of its new rows."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from kafka import KafkaAdminClient, KafkaProducer, OffsetAndMetadata, TopicPartition, errors

from gistline.pipelines.core.record import Offsets
from gistline.pipelines.settings import Brokers
from gistline.pipelines.sources.kafka.connection import (
    ANY_SIZE,
    REQUEST_MS,
    connect,
    create_no_topics,
    talking_to,
)
from gistline.pipelines.storage.state.outbox import OutboxRow

_MIRROR_ATTEMPTS = 10
_KEPT_IN_A_STUB = ("table", "issue_id", "thread_id", "revision", "status", "processed_at")


class Mirror:
    """Sets a consumer group's offsets, for tools that watch lag. Nothing reads them back."""

    def __init__(self, brokers: Brokers, group: str) -> None:
        self._brokers = brokers
        self._group = group
        self._admin: Any = None

    def send(self, offsets: Offsets) -> None:
        wanted = {TopicPartition(*p): OffsetAndMetadata(at, "", -1) for p, at in offsets.items()}
        try:
            with talking_to(self._brokers, f"mirror the offsets to the group '{self._group}'"):
                for _ in range(_MIRROR_ATTEMPTS - 1):
                    # A cluster sets up its groups' storage when the first one asks.
                    with suppress(
                        errors.CoordinatorNotAvailableError,
                        errors.NotCoordinatorError,
                        errors.CoordinatorLoadInProgressError,
                    ):
                        return self._alter(wanted)
                    self.close()
                    time.sleep(0.3)
                self._alter(wanted)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        admin, self._admin = self._admin, None
        if admin:
            admin.close()

    def _alter(self, offsets: dict[TopicPartition, OffsetAndMetadata]) -> None:
        self._admin = self._admin or connect(
            KafkaAdminClient, self._brokers, request_timeout_ms=REQUEST_MS
        )
        for error in self._admin.alter_group_offsets(self._group, offsets).values():
            if error is errors.UnknownMemberIdError:
                raise errors.KafkaError("it has consumers of its own. Choose another --group")
            if error not in (errors.NoError, errors.UnknownTopicOrPartitionError):
                raise error


class OutputTopic:
    def __init__(self, brokers: Brokers, topic: str) -> None:
        self._brokers = brokers
        self._topic = topic
        self._producer: Any = None
        self._has_existed = False

    def send(self, waiting: Sequence[OutboxRow]) -> None:
        """Returns once the broker has them all. A row too large for it goes as a stub."""
        try:
            with talking_to(self._brokers, f"publish to '{self._topic}'"):
                self._producer = self._producer or self._connect()
                rows = [
                    (f"{x.table}:{x.key}", {"table": x.table, **json.loads(x.row)}) for x in waiting
                ]
                for key, row in self._too_large(rows):
                    stub = {name: row[name] for name in _KEPT_IN_A_STUB if name in row}
                    self._send(key, stub | {"too_large": True}).get(REQUEST_MS / 1000)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            with suppress(errors.KafkaError):
                producer.close(timeout=1)

    def _connect(self) -> Any:
        """The broker may create the topic once. After that, an operator has deleted it."""
        options = {"acks": "all", "linger_ms": 5, "max_block_ms": REQUEST_MS, **ANY_SIZE}
        self._producer = connect(KafkaProducer, self._brokers, **options)
        if not self._has_existed:
            self._has_existed = bool(self._producer.partitions_for(self._topic))
        create_no_topics(self._producer)
        return self._producer

    def _too_large(
        self, rows: list[tuple[str, dict[str, Any]]]
    ) -> list[tuple[str, dict[str, Any]]]:
        """Send the rows, and return those that were refused for their size."""
        futures, refused = {}, set(range(len(rows)))
        for index, (key, row) in enumerate(rows):
            with suppress(errors.MessageSizeTooLargeError):
                futures[index] = self._send(key, row)
        for index, future in futures.items():
            with suppress(errors.MessageSizeTooLargeError):
                future.get(REQUEST_MS / 1000)
                refused.remove(index)
        return [rows[index] for index in sorted(refused)]

    def _send(self, key: str, row: dict[str, Any]) -> Any:
        value = json.dumps(row, ensure_ascii=False).encode()
        return self._producer.send(self._topic, value, key=key.encode())
