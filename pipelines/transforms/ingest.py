"""Parse records and fold each thread's events."""

from dataclasses import replace
from typing import Any

import apache_beam as beam

from pipelines.fold import merge
from pipelines.parsing import parse_chunk


class ParseAndFold(beam.PTransform):
    """From `Chunk`s to one `(thread_id, Facts)` a thread, and `ParsedChunk`s with the rest."""

    def expand(self, chunks: Any) -> Any:
        # The element types are Any on purpose. From our type hints Beam would derive row schemas,
        # which are slow and, in Flatten, fail or not with the order of a set.
        parsed = chunks | "Parse" >> beam.Map(parse_chunk).with_output_types(Any)
        threads = (
            parsed
            | "Key by thread" >> beam.FlatMap(lambda chunk: chunk.threads.items())
            | "Fold" >> beam.CombinePerKey(lambda folds: merge(folds))
        )
        rest = parsed | "Keep the rest" >> beam.Map(lambda chunk: replace(chunk, threads={}))
        return (threads, rest) | beam.Flatten()
