"""Sort raw records into issue versions, thread facts, rejects and counted skips."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pipelines.fold import UNTIMED, Fact, Facts, Slot, Stamp, facts_of, fold
from pipelines.sources.record import Record
from schemas.errors import BadRecordError
from schemas.events import Issue, ThreadEvent
from schemas.parsing import BadComment, parse_issue, parse_object, parse_thread_events
from schemas.rows import RejectRow, reject


class IssueVersion(NamedTuple):
    issue: Issue
    time: int
    """`updated_at`, or else `created_at`, or else Kafka's timestamp, or else `UNTIMED`."""
    origin: str


@dataclass(frozen=True)
class Chunk:
    """Records in the order of their arrival. Beam is quicker with few large elements."""

    index: int
    records: list[Record]
    run: int = 0


@dataclass
class ParsedChunk:
    index: int
    issues: list[IssueVersion] = field(default_factory=list)
    threads: dict[str, Facts] = field(default_factory=dict)
    rejects: list[RejectRow] = field(default_factory=list)
    skips: Counter[str] = field(default_factory=Counter)


def parse_chunk(chunk: Chunk) -> ParsedChunk:
    parsed = ParsedChunk(chunk.index)
    stated: dict[str, list[tuple[Slot, Fact]]] = defaultdict(list)
    for record in chunk.records:
        arrived = UNTIMED if record.timestamp is None else record.timestamp
        try:
            if record.value is None and not (record.kind == "issues" and record.key):
                parsed.skips["null value"] += 1
            elif record.kind == "issues":
                issue = issue_of(record)
                times = (issue.updated_at, issue.created_at, arrived)
                time = next(time for time in times if time is not None)
                parsed.issues.append(IssueVersion(issue, time, record.origin))
            else:
                arrival = Stamp(arrived, chunk.run, record.position + 1)
                for item in thread_events_of(record):
                    if isinstance(item, BadComment):
                        parsed.rejects.append(reject(record.origin, *item))
                    else:
                        stated[item.thread_id] += facts_of(item, arrival)
        except BadRecordError as error:
            parsed.rejects.append(
                reject(record.origin, str(error), record.value or record.key or b"")
            )
    parsed.threads = {thread_id: fold(facts) for thread_id, facts in stated.items()}
    return parsed


def issue_of(record: Record) -> Issue:
    """The record's issue. A keyed null value is that issue's deletion."""
    if record.value is None and record.key:
        try:
            return parse_issue({"id": record.key.decode(), "deleted": True})
        except UnicodeDecodeError:
            raise BadRecordError("invalid UTF-8 in the key of a null value") from None
    return parse_issue(parse_object(_payload(record)))


def thread_events_of(record: Record) -> Iterator[ThreadEvent | BadComment]:
    return parse_thread_events(parse_object(_payload(record)))


def _payload(record: Record) -> bytes:
    if record.damage:
        raise BadRecordError(record.damage)
    return record.value or b""
