"""Run one bounded Beam pipeline on this machine, and bring its output back to the driver."""

import pickle
import tempfile
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import DirectOptions

from pipelines.tables.folder import writing_to
from pipelines.transforms.runners import Options

# The input and output of each pipeline whose workers are threads of this process.
_in_memory: dict[str, tuple[list[Any], list[Any]]] = {}


class BoundedRunner:
    """From workers in other processes, the output comes back through files under `scratch`."""

    def __init__(self, options: Options, scratch: Path) -> None:
        self._options = options
        self._scratch = scratch
        mode = options.parsed().view_as(DirectOptions).direct_running_mode
        self._shares_memory = mode != "multi_processing"

    def run(self, elements: Iterable[Any], transform: beam.PTransform) -> list[Any]:
        """The output of `transform`, in any order. Several threads may call this at once."""
        if self._shares_memory:
            key, output = uuid.uuid4().hex, list[Any]()
            _in_memory[key] = list(elements), output
            try:
                source = beam.Impulse() | "Take" >> beam.FlatMap(_take, key)
                self._run(source, transform, beam.Map(_give, key))
            finally:
                del _in_memory[key]
            return output
        scratch = self._scratch.absolute()
        with writing_to(scratch), tempfile.TemporaryDirectory(dir=scratch) as folder:
            # As bytes, because Create spends seconds on inferring the types of nested elements.
            packed = beam.Create([pickle.dumps(element) for element in elements])
            source = packed | "Unpack" >> beam.Map(_unpack)
            self._run(source, transform, beam.ParDo(_WriteBundle(Path(folder))))
            files = sorted(Path(folder).glob("*.bundle"))
            return [element for file in files for element in pickle.loads(file.read_bytes())]

    def _run(self, source: Any, transform: Any, sink: Any) -> None:
        pipeline = self._options.pipeline()
        _ = pipeline | "Hand in" >> source | transform | "Hand back" >> sink
        pipeline.run().wait_until_finish()


def _take(_: bytes, key: str) -> Any:
    return _in_memory[key][0]


def _give(element: Any, key: str) -> None:
    _in_memory[key][1].append(element)


def _unpack(element: bytes) -> Any:
    return pickle.loads(element)


class _WriteBundle(beam.DoFn):
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def start_bundle(self) -> None:
        self._elements: list[Any] = []

    def process(self, element: Any) -> None:
        self._elements.append(element)

    def finish_bundle(self) -> None:
        partial = self._folder / uuid.uuid4().hex
        partial.write_bytes(pickle.dumps(self._elements))
        partial.rename(partial.with_suffix(".bundle"))
