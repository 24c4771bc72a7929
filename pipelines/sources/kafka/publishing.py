"""Replay files into Kafka."""

import json
import logging
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from typing import Any, NamedTuple

from kafka import KafkaProducer
from kafka.errors import KafkaError, KafkaTimeoutError, MessageSizeTooLargeError

from gistline.pipelines.core.parsing import IGNORED_SHOWN, issues_of, thread_events_of
from gistline.pipelines.core.record import Kind, Record
from gistline.pipelines.settings import Brokers
from gistline.pipelines.sources.files import Files, read_records
from gistline.pipelines.sources.kafka.connection import ANY_SIZE, connect, patiently
from gistline.schemas import changes
from gistline.schemas.errors import BadRecordError, GistlineError, OtherEventError
from gistline.schemas.events import ThreadEvent
from gistline.schemas.fields import to_datetime
from gistline.schemas.parsing import BadComment, parse_object
from gistline.schemas.plurals import counted

log = logging.getLogger(__name__)

_BATCHING = {"linger_ms": 20, "batch_size": 262_144, **ANY_SIZE}
_DAMAGED = "damaged"
_MAX_UNCONFIRMED = 10_000
_MESSAGES_BETWEEN_REPORTS = 50_000


class Message(NamedTuple):
    origin: str
    value: bytes
    key: str | None = None
    """The issue's or the thread's id. A bad record has none."""
    time: int | None = None


def publish(
    kind: Kind,
    files: Files,
    brokers: Brokers,
    topic: str,
    *,
    speed: float | None,
    wait: float,
) -> None:
    """Send each event, keyed by its id. Bad lines go as they are, for the stream to reject.

    With `speed`, events go in the order of their times, that many times faster than they happened.
    """
    producer = patiently(lambda: connect(KafkaProducer, brokers, **_BATCHING), wait)
    skips: Counter[str] = Counter()
    messages = _messages(read_records(files, kind), skips)
    unconfirmed: deque[tuple[Message, Any]] = deque()
    sent = bad = refused = 0
    try:
        for message in _paced(messages, speed) if speed else messages:
            unconfirmed.append((message, _send(producer, topic, message)))
            sent += 1
            bad += message.key is None
            if len(unconfirmed) > _MAX_UNCONFIRMED:
                refused += not _confirm(*unconfirmed.popleft())
            if sent % _MESSAGES_BETWEEN_REPORTS == 0:
                log.info("%s sent.", counted(sent, "message"))
        refused += sum(not _confirm(*pending) for pending in unconfirmed)
    except KafkaError as error:
        timed_out = isinstance(error, KafkaTimeoutError)
        hint = " Check that the broker is up and the topic exists." if timed_out else ""
        raise GistlineError(
            f"Cannot publish to '{topic}' at {brokers.addresses}: {error}.{hint}"
        ) from None
    finally:
        producer.close(timeout=5)
    log.info("Published %s to '%s'.", counted(sent - refused, "message"), topic)
    for reason, count in skips.most_common():
        log.info("Left out %s: %s.", counted(count, "record"), reason)
    if bad:
        log.warning("%s went unchanged, for the stream to reject or skip.", counted(bad, "record"))
    if refused:
        raise GistlineError(f"Kafka refused {counted(refused, 'message')} as too large; see above.")
    if sent == bad and (bad or skips[_DAMAGED]):
        raise GistlineError("No record of the input was usable; see above.")


def _messages(records: Iterable[Record], skips: Counter[str]) -> Iterator[Message]:
    ignored = 0
    for record in records:
        problems: list[str] = []
        try:
            yield from messages_of(record, problems)
        except OtherEventError as other:
            skips[str(other)] += 1
        skips.update([_DAMAGED] if record.damage else [])
        for problem in problems[: max(0, IGNORED_SHOWN - ignored)]:
            log.warning("%s: %s. The record goes without that value.", record.origin, problem)
        ignored += len(problems)
    if ignored:
        log.warning("%s could not be used.", counted(ignored, "optional value"))


def messages_of(record: Record, ignored: list[str] | None = None) -> Iterator[Message]:
    value = record.value or b""
    try:
        if record.kind == "issues":
            issue = issues_of(record, ignored)[0]
            yield Message(record.origin, value, issue.id, issue.updated_at or issue.created_at)
            return
        items = list(thread_events_of(record, ignored))
        # A table's change goes as it is, since its order counts.
        is_change = changes.flattened(parse_object(value)) is not None
        for item in items:
            if isinstance(item, BadComment):
                yield Message(record.origin, item.payload)
            else:
                encoded = value if is_change else _encode(item)
                yield Message(record.origin, encoded, item.thread_id, item.at)
    except OtherEventError:
        raise
    except BadRecordError as error:
        if record.damage:  # Sent without its reason, a part of it might pass for the whole.
            log.warning("%s: not sent: %s", record.origin, error)
        else:
            yield Message(record.origin, value)


def _encode(event: ThreadEvent) -> bytes:
    fields = {"type": type(event).__name__.lower(), **asdict(event), "at": to_datetime(event.at)}
    stated = {name: value for name, value in fields.items() if value is not None or name == "title"}
    return json.dumps(stated, ensure_ascii=False, default=datetime.isoformat).encode()


def _paced(messages: Iterable[Message], speed: float) -> Iterator[Message]:
    ordered = sorted(messages, key=lambda message: message.time or 0)
    first = next((message.time for message in ordered if message.time), 0)
    started = time.monotonic()
    for message in ordered:
        due = started + ((message.time or first) - first) / 1e6 / speed
        time.sleep(max(0.0, due - time.monotonic()))
        yield message


def _send(producer: KafkaProducer, topic: str, message: Message) -> Any:
    try:
        return producer.send(topic, message.value, key=message.key and message.key.encode())
    except MessageSizeTooLargeError:
        return None


def _confirm(message: Message, future: Any) -> bool:
    """Wait for the broker's answer. False if the message is too large for it."""
    with suppress(MessageSizeTooLargeError):
        if future is not None:
            future.get()
            return True
    log.warning(
        "%s: not sent: %d bytes is too large for Kafka.", message.origin, len(message.value)
    )
    return False
