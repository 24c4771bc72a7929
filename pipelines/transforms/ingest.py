"""Parse records and fold each thread's events."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import apache_beam as beam

from gistline.pipelines.fold import Facts, as_rows, from_rows, merge
from gistline.pipelines.parsing import RECORDS_PER_CHUNK, Chunk, ParsedChunk, parse_chunk
from gistline.pipelines.sources.record import Record
from gistline.pipelines.transforms.coding import unmeasured
from gistline.pipelines.transforms.runners import Options
from gistline.pipelines.transforms.running import BoundedRunner
from gistline.schemas.mapping import FieldMapping


@dataclass(frozen=True)
class Folded:
    """Between stages it travels as plain tuples. Beam would pickle each fact alone."""

    thread_id: str
    facts: Facts

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, (self.thread_id, as_rows(self.facts))


def _unpacked(thread_id: str, rows: list[Any]) -> Folded:
    return Folded(thread_id, from_rows(rows))


def _keyed(chunk: ParsedChunk) -> Iterator[tuple[str, Any]]:
    return ((key, Folded(key, facts)) for key, facts in chunk.threads.items())


def _merged(folds: Iterable[Any]) -> Any:
    first, *others = folds
    return Folded(first.thread_id, merge(f.facts for f in (first, *others))) if others else first


class ParseAndFold(beam.PTransform):
    """From `Chunk`s to one `Folded` a thread, and `ParsedChunk`s with the rest."""

    def expand(self, chunks: Any) -> Any:
        # The element types are Any on purpose. From our type hints Beam would derive row schemas,
        # which are slow and, in Flatten, fail or not with the order of a set.
        parsed = chunks | "Parse" >> beam.Map(parse_chunk).with_output_types(Any)
        threads = (
            parsed
            | "Key by thread" >> beam.FlatMap(lambda chunk: _keyed(chunk))
            | "Fold" >> beam.CombinePerKey(lambda folds: _merged(folds))
            | beam.Values()
        )
        rest = parsed | "Keep the rest" >> beam.Map(lambda chunk: replace(chunk, threads={}))
        return (threads, rest) | beam.Flatten()


@dataclass(frozen=True)
class Parsed:
    records: int = 0
    chunks: list[ParsedChunk] = field(default_factory=list)
    threads: dict[str, Facts] = field(default_factory=dict)


class Parser:
    """Parses and folds for a one-machine driver, on one thread at a time."""

    def __init__(self, mapping: FieldMapping, options: Options, scratch: Path) -> None:
        self._mapping = mapping
        # In one process, one chunk is folded whole, and its facts need not be pickled to meet.
        self._size = RECORDS_PER_CHUNK if options.uses_processes else sys.maxsize
        whole = beam.Map(parse_chunk).with_output_types(unmeasured(ParsedChunk))
        transform = ParseAndFold() if options.uses_processes else whole
        self._runner = BoundedRunner(transform, options, scratch, unmeasured(Chunk))

    def parse(self, records: Sequence[Record], run: int = 0) -> Parsed:
        if not records:
            return Parsed()
        output = self._runner.run(
            Chunk(at, list(records[at : at + self._size]), run, self._mapping)
            for at in range(0, len(records), self._size)
        )
        # Keyed, because a runner may deliver a bundle twice.
        parsed = {item.index: item for item in output if isinstance(item, ParsedChunk)}
        folded = {item.thread_id: item.facts for item in output if isinstance(item, Folded)}
        chunks = [parsed[index] for index in sorted(parsed)]
        return Parsed(len(records), chunks, folded or chunks[0].threads)
