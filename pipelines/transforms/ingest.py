"""Parse records and fold each thread's events."""

from dataclasses import replace
from typing import Any

import apache_beam as beam

from pipelines.fold import merge
from pipelines.parsing import ParsedChunk, parse_chunk


class ParseAndFold(beam.PTransform):
    """From `Chunk`s to one `(thread_id, Facts)` a thread, and `ParsedChunk`s with the rest."""

    def expand(self, chunks: Any) -> Any:
        parsed = chunks | "Parse" >> beam.Map(parse_chunk)
        threads = (
            parsed
            | "Key by thread" >> beam.FlatMap(_threads)
            | "Fold" >> beam.CombinePerKey(_merge)
        )
        rest = parsed | "Issues, rejects and skips" >> beam.Map(_without_threads)
        return (threads, rest) | beam.Flatten()


def _threads(chunk: ParsedChunk) -> list[tuple[str, Any]]:
    return list(chunk.threads.items())


def _merge(folds: Any) -> Any:
    return merge(folds)  # Beam would turn merge's type hints into a slow coder for each fact.


def _without_threads(chunk: ParsedChunk) -> ParsedChunk:
    return replace(chunk, threads={})
