"""Beam pickles the first elements of each step just to report their size. For a chunk of records
that takes as long as parsing it.
"""

import pickle
from typing import Any

import apache_beam as beam

from gistline.pipelines.core.parsing import Chunk, ParsedChunk


class _Unmeasured(beam.coders.Coder):
    def encode(self, value: Any) -> bytes:
        return pickle.dumps(value)

    def decode(self, encoded: bytes) -> Any:
        return pickle.loads(encoded)

    def estimate_size(self, value: Any) -> int:
        return 0


def unmeasured(kind: type[Chunk | ParsedChunk]) -> type:
    """For `with_output_types`."""
    beam.coders.registry.register_coder(kind, _Unmeasured)
    return kind
