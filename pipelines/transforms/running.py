"""Run a bounded Beam pipeline on this machine again and again, and bring its output back."""

import pickle
import tempfile
import uuid
from collections.abc import Iterable
from copy import deepcopy
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from gistline.pipelines.tables.folder import writing_to
from gistline.pipelines.transforms.runners import Options

# The input and output of each pipeline whose workers are threads of this process.
_in_memory: dict[str, tuple[list[Any], list[Any]]] = {}


class BoundedRunner:
    """It runs one transform, on one thread at a time.

    From workers in other processes, the output comes back through files under `scratch`.
    """

    def __init__(
        self, transform: beam.PTransform, options: Options, scratch: Path, kind: Any = Any
    ) -> None:
        """`kind` is the input's type."""
        self._transform = transform
        self._kind = kind
        self._options = options
        self._scratch = scratch
        self._key = uuid.uuid4().hex
        self._engine: _Repeating | None = None

    def run(self, elements: Iterable[Any]) -> list[Any]:
        """The transform's output, in any order."""
        if not self._options.uses_processes:
            _in_memory[self._key] = list(elements), (output := list[Any]())
            try:
                if self._engine:
                    self._engine.repeat()
                else:
                    take = beam.FlatMap(_take, self._key).with_output_types(self._kind)
                    source = beam.Impulse() | "Take" >> take
                    self._engine = self._run(source, beam.Map(_give, self._key))
            finally:
                del _in_memory[self._key]
            return output
        scratch = self._scratch.absolute()
        with writing_to(scratch), tempfile.TemporaryDirectory(dir=scratch) as folder:
            # As bytes, because Create spends seconds on inferring the types of nested elements.
            packed = beam.Create([pickle.dumps(element) for element in elements])
            self._run(
                packed | "Unpack" >> beam.Map(_unpack), beam.ParDo(_WriteBundle(Path(folder)))
            )
            files = sorted(Path(folder).glob("*.bundle"))
            return [element for file in files for element in pickle.loads(file.read_bytes())]

    def _run(self, source: Any, sink: Any) -> "_Repeating":
        pipeline = beam.Pipeline(engine := _Repeating(), self._options.parsed())
        _ = pipeline | "Hand in" >> source | self._transform | "Hand back" >> sink
        pipeline.run().wait_until_finish()
        return engine


class _Repeating(FnApiRunner):
    """Building a pipeline takes longer than running a small one, so the last one is kept."""

    def run_via_runner_api(self, pipeline_proto: Any, options: Any) -> Any:
        self._last = pipeline_proto, options
        return super().run_via_runner_api(deepcopy(pipeline_proto), options)

    def repeat(self) -> None:
        self.run_via_runner_api(*self._last).wait_until_finish()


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
