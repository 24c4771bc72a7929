"""Sort raw records into issue versions, thread facts, rejects and counted skips."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gistline.pipelines.core.fold import (
    UNTIMED,
    Fact,
    Facts,
    Slot,
    Stamp,
    as_rows,
    facts_of,
    fold,
    from_rows,
    merge,
)
from gistline.pipelines.core.record import Record
from gistline.pipelines.core.subjects import Rejection, subjects_of
from gistline.schemas import webhooks
from gistline.schemas.errors import BadRecordError, OtherEventError
from gistline.schemas.events import Issue, ThreadEvent
from gistline.schemas.mapping import NO_MAPPING, FieldMapping
from gistline.schemas.parsing import BadComment, parse_issue, parse_object, parse_thread_events
from gistline.schemas.rows import reject

RECORDS_PER_CHUNK = 2_000


class IssueVersion(NamedTuple):
    issue: Issue
    time: int
    """`updated_at`, or else `created_at`, or else Kafka's timestamp, or else `UNTIMED`."""
    origin: str


@dataclass(frozen=True)
class Chunk:
    """Records in the order of their arrival. Beam is quicker with few large elements."""

    index: int
    """It orders the chunks of one input."""
    records: list[Record]
    run: int = 0
    mapping: FieldMapping = NO_MAPPING
    measures_progress: bool = False


class Progress(NamedTuple):
    """How much was said about a thread, repeats included. It is the same however that is cut up."""

    facts: int = 0
    newest: int = 0

    def plus(self, other: "Progress") -> "Progress":
        return Progress(self.facts + other.facts, max(self.newest, other.newest))


@dataclass
class ParsedChunk:
    index: int = 0
    records: int = 0
    issues: list[IssueVersion] = field(default_factory=list)
    threads: dict[str, Facts] = field(default_factory=dict)
    rejects: list[Rejection] = field(default_factory=list)
    skips: Counter[str] = field(default_factory=Counter)
    progress: dict[str, Progress] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        """Between workers the facts travel as plain tuples, which pickle several times faster."""
        return vars(self) | {"threads": {key: as_rows(own) for key, own in self.threads.items()}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        threads = {key: from_rows(rows) for key, rows in state["threads"].items()}
        vars(self).update(state, threads=threads)


def joined(chunks: Iterable[ParsedChunk]) -> ParsedChunk:
    """As if their records had been parsed as one. A runner may deliver them in any order, twice."""
    whole, folds = ParsedChunk(), defaultdict(list)
    for _, chunk in sorted({chunk.index: chunk for chunk in chunks}.items()):
        whole.records += chunk.records
        whole.issues += chunk.issues
        whole.rejects += chunk.rejects
        whole.skips += chunk.skips
        for thread_id, facts in chunk.threads.items():
            folds[thread_id].append(facts)
    whole.threads = {thread_id: merge(own) for thread_id, own in folds.items()}
    return whole


def parse_chunk(chunk: Chunk) -> ParsedChunk:
    parsed = ParsedChunk(chunk.index, len(chunk.records))
    stated: dict[str, list[tuple[Slot, Fact]]] = defaultdict(list)
    for record in chunk.records:
        arrived = UNTIMED if record.timestamp is None else record.timestamp
        if record.value is None and not (record.kind == "issues" and record.key):
            parsed.skips["null value"] += 1
            continue
        fields = None
        try:
            fields = _fields(record, chunk.mapping)
            if record.kind == "issues":
                issue = parse_issue(fields)
                times = (issue.updated_at, issue.created_at, arrived)
                time = next(time for time in times if time is not None)
                parsed.issues.append(IssueVersion(issue, time, record.origin))
                continue
            arrival = Stamp(arrived, chunk.run, record.position + 1)
            for item in parse_thread_events(fields):
                if isinstance(item, BadComment):
                    subjects = subjects_of(record._replace(value=item.payload), None)
                    parsed.rejects.append(Rejection(reject(record.origin, *item), subjects))
                else:
                    stated[item.thread_id] += facts_of(item, arrival)
        except OtherEventError as other:
            parsed.skips[str(other)] += 1
        except BadRecordError as error:
            row = reject(record.origin, error, record.value or record.key or b"")
            parsed.rejects.append(Rejection(row, subjects_of(record, fields)))
    parsed.threads = {thread_id: fold(facts) for thread_id, facts in stated.items()}
    for thread_id, facts in stated.items() if chunk.measures_progress else ():
        parsed.progress[thread_id] = Progress(len(facts), max(f.stamp.time for _, f in facts))
    return parsed


def issue_of(record: Record) -> Issue:
    return parse_issue(_fields(record, NO_MAPPING))


def thread_events_of(record: Record) -> Iterator[ThreadEvent | BadComment]:
    return parse_thread_events(_fields(record, NO_MAPPING))


def _fields(record: Record, mapping: FieldMapping) -> dict[str, Any]:
    """The record in our own shape. A keyed null value is that issue's deletion."""
    if record.skip:
        raise OtherEventError(record.skip)
    if record.damage:
        raise record.damage
    if record.value is None and record.key:
        try:
            return {"id": record.key.decode(), "deleted": True}
        except UnicodeDecodeError:
            raise BadRecordError(
                "invalid UTF-8: in the key of a null value", "invalid UTF-8"
            ) from None
    fields = parse_object(record.value or b"")
    if record.kind == "threads":
        return mapping.thread_event(fields)
    fields = mapping.issue(fields)
    return webhooks.issue_fields(fields) if webhooks.is_webhook(fields) else fields
