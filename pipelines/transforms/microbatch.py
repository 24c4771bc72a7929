"""The way into and out of a pipeline that one machine runs again and again, once for each batch."""

import pickle
import tempfile
import uuid
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.utils.shared import Shared

from gistline.pipelines.storage.state.database import writing_to
from gistline.pipelines.transforms.runners import Options


@dataclass
class _Batch:
    inputs: list[Any] = field(default_factory=list)
    outputs: list[Any] = field(default_factory=list)


class MicroBatches:
    """It runs one transform, on one thread at a time.

    Workers that are threads of this process share each batch with it. Workers in other processes
    get theirs pickled, and answer through files under `scratch`.
    """

    def __init__(
        self, transform: beam.PTransform, options: Options, scratch: Path, kind: Any = Any
    ) -> None:
        """`kind` is the input's type."""
        self._transform = transform
        self._kind = kind
        self._options = options
        self._scratch = scratch.absolute()
        self._handle = Shared()
        self._batch: _Batch = self._handle.acquire(_Batch)
        self._runner: _RepeatingRunner | None = None

    def run(self, elements: Iterable[Any]) -> list[Any]:
        """The transform's output, in any order."""
        if self._options.uses_processes:
            return self._run_in_processes(elements)
        self._batch.inputs = list(elements)
        try:
            if self._runner:
                self._runner.repeat()
            else:
                take = beam.FlatMap(_take, self._handle).with_output_types(self._kind)
                self._runner = self._start(beam.Impulse() | take, beam.Map(_give, self._handle))
            return self._batch.outputs
        finally:
            self._batch.inputs, self._batch.outputs = [], []

    def _run_in_processes(self, elements: Iterable[Any]) -> list[Any]:
        with writing_to(self._scratch), tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            # As bytes, because Create spends seconds on inferring the types of nested elements.
            packed = beam.Create([pickle.dumps(element) for element in elements])
            self._start(packed | beam.Map(_unpack), beam.ParDo(_WriteBundle(Path(folder))))
            files = sorted(Path(folder).glob("*.bundle"))
            return [element for file in files for element in pickle.loads(file.read_bytes())]

    def _start(self, source: Any, sink: Any) -> "_RepeatingRunner":
        pipeline = beam.Pipeline(runner := _RepeatingRunner(), self._options.parsed())
        _ = pipeline | "In" >> source | self._transform | "Out" >> sink
        pipeline.run().wait_until_finish()
        return runner


class _RepeatingRunner(FnApiRunner):
    """Building a pipeline takes longer than running a small one, so the last one is kept."""

    def run_via_runner_api(self, pipeline_proto: Any, options: Any) -> Any:
        self._last = pipeline_proto, options
        return super().run_via_runner_api(deepcopy(pipeline_proto), options)

    def repeat(self) -> None:
        self.run_via_runner_api(*self._last).wait_until_finish()


def _take(_: bytes, handle: Any) -> Any:
    return handle.acquire(_Batch).inputs


def _give(element: Any, handle: Any) -> None:
    handle.acquire(_Batch).outputs.append(element)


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
