"""The pipeline of a cluster's backfill: read ─ parse ─ by shard ─ step, infer and commit.

It has no tagged output, since Dask's runner mixes those up silently, and no state or timer.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any

import apache_beam as beam

from gistline.pipelines.core.parsing import RECORDS_PER_CHUNK, Chunk, ParsedChunk, joined
from gistline.pipelines.core.record import Record
from gistline.pipelines.drivers.backfill import in_parts
from gistline.pipelines.drivers.cluster.shard import BackfillPlan, backfill_shard
from gistline.pipelines.sources.files import Reader
from gistline.pipelines.sources.formats.bugzilla import BugJoiner
from gistline.pipelines.sources.formats.converting import joined_bugs
from gistline.pipelines.sources.locations import InputFile
from gistline.pipelines.sources.thread_names import ThreadNames
from gistline.pipelines.storage.folder import shard_of
from gistline.pipelines.transforms.parse import Parse

_POSITIONS_PER_FILE = 2**36
_AFTER_ALL_FILES = 2**26
_CHUNKS_PER_STEP = 64


class Backfill(beam.PTransform):
    def __init__(self, plan: BackfillPlan, files: Sequence[InputFile]) -> None:
        super().__init__()
        self._plan = plan
        self._files = files

    def expand(self, begin: Any) -> Any:
        plan, keyed = self._plan, tuple[int, Any]
        # Dask groups into as many partitions as it started with, so there is one for each shard.
        slots = begin | beam.Create(range(max(len(self._files), plan.shards)))
        read = slots | "Read" >> beam.FlatMap(_read, plan, self._files).with_output_types(Any)
        bugs = (
            read
            | "Parts of bugs" >> beam.FlatMap(_bug_parts).with_output_types(keyed)
            | "Meet" >> beam.GroupByKey()
            | "Join" >> beam.FlatMap(_join_bugs, plan).with_output_types(Any)
        )
        divided = (
            (read | "Chunks" >> beam.Filter(_is_chunk), bugs)
            | "All chunks" >> beam.Flatten()
            | Parse()
            | "Divide" >> beam.FlatMap(_divide, plan.shards).with_output_types(keyed)
        )
        every_shard = slots | "Every shard" >> beam.FlatMap(_wake, plan).with_output_types(keyed)
        return (
            (divided, every_shard)
            | beam.Flatten()
            | "By shard" >> beam.GroupByKey()
            | "Work off" >> beam.Map(_work_off, plan)
        )


def _read(number: int, plan: BackfillPlan, files: Sequence[InputFile]) -> Iterator[Any]:
    """A file's chunks, and then its parts of Bugzilla's bugs, whose others may be in any file."""
    with closing(BugJoiner()) as joiner:
        reader = Reader(files[number : number + 1], plan.kind, ThreadNames(plan.thread_names))
        yield from _chunks(plan, number, reader.apart(joiner))
        yield from (((number, place), part) for place, part in enumerate(joiner.drafts()))


def _is_chunk(item: Any) -> bool:
    return isinstance(item, Chunk)


def _bug_parts(item: Any) -> Any:
    return [] if _is_chunk(item) else [(0, item)]


def _join_bugs(group: tuple[int, Iterable[Any]], plan: BackfillPlan) -> Iterator[Any]:
    with closing(BugJoiner()) as joiner:
        for _, part in sorted(group[1], key=lambda item: item[0]):
            joiner.add(*part)
        yield from _chunks(plan, _AFTER_ALL_FILES, joined_bugs(joiner))


def _chunks(plan: BackfillPlan, file: int, records: Iterable[Record]) -> Iterator[Chunk]:
    first = file * _POSITIONS_PER_FILE
    placed = (record._replace(position=at) for at, record in enumerate(records, first))
    parts = in_parts(placed, RECORDS_PER_CHUNK)
    return (Chunk(part[0].position, part, plan.run, read_at=plan.read_at) for part in parts)


def _divide(parsed: Any, shards: int) -> Any:
    parts: dict[int, ParsedChunk] = defaultdict(lambda: ParsedChunk(parsed.index))
    counting = parts[shard_of(str(parsed.index), shards)]
    counting.records, counting.skips = parsed.records, parsed.skips
    counting.ignored, counting.first_ignored = parsed.ignored, parsed.first_ignored
    for version in parsed.issues:
        parts[shard_of(version.issue.id, shards)].issues.append(version)
    for key, facts in parsed.threads.items():
        parts[shard_of(key, shards)].threads[key] = facts
    for rejection in parsed.rejects:
        about = rejection.subjects[0].id if rejection.subjects else rejection.row.origin
        parts[shard_of(about, shards)].rejects.append(rejection)
    return list(parts.items())


def _wake(slot: int, plan: BackfillPlan) -> Any:
    """A shard with no new record may have work left."""
    return [(slot, None)] if slot < plan.shards else []


def _work_off(group: tuple[int, Iterable[Any]], plan: BackfillPlan) -> None:
    distinct = {part.index: part for part in group[1] if part}  # A runner may deliver one twice.
    ordered = [distinct[index] for index in sorted(distinct)]
    starts = range(0, len(ordered), _CHUNKS_PER_STEP)
    backfill_shard(plan, group[0], (joined(ordered[at : at + _CHUNKS_PER_STEP]) for at in starts))
