"""Parse records and fold each thread's events."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import apache_beam as beam

from pipelines.fold import Fact, Facts, Slot, Stamp, merge
from pipelines.parsing import ParsedChunk, parse_chunk


@dataclass(frozen=True)
class Folded:
    """Between stages it travels as plain tuples. Beam would pickle each fact alone."""

    thread_id: str
    facts: Facts

    def __reduce__(self) -> tuple[Any, ...]:
        rows = [(*slot, *stamp, value) for slot, (stamp, value) in self.facts.items()]
        return _unpacked, (self.thread_id, rows)


def _unpacked(thread_id: str, rows: list[Any]) -> Folded:
    facts = {Slot(a, b, c): Fact(Stamp(d, e, f), value) for a, b, c, d, e, f, value in rows}
    return Folded(thread_id, facts)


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
