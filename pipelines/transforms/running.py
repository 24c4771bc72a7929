"""Run one bounded Beam pipeline and bring its output back to the driver."""

import io
import logging
import pickle
import tempfile
import uuid
from collections.abc import Iterable, Sequence
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions, StandardOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.runners.runner import create_runner

from schemas.errors import UsageError

log = logging.getLogger(__name__)

# DirectRunner would first try to download Prism, with no timeout.
_LOCAL_RUNNERS = ("", "direct", "directrunner", "fnapirunner", "switchingdirectrunner")

# The input and output of each pipeline whose workers are threads of this process.
_in_memory: dict[str, tuple[list[Any], list[Any]]] = {}


class BoundedRunner:
    def __init__(self, beam_arguments: Sequence[str]) -> None:
        self._arguments = list(beam_arguments)
        complaint = io.StringIO()
        try:
            with redirect_stderr(complaint):  # argparse would print all of Beam's options.
                options = PipelineOptions(self._arguments)
                known = options.get_all_options()
                unknown = options.get_all_options(retain_unknown_options=True).keys() - known
            name = options.view_as(StandardOptions).runner or ""
            self._name = None if name.lower() in _LOCAL_RUNNERS else name
            self._runner()
        except SystemExit:
            cause = complaint.getvalue().rpartition("error: ")[2].strip()
            raise UsageError(f"Beam did not accept its options: {cause}") from None
        except (ValueError, ImportError) as error:
            raise UsageError(f"Beam cannot use this runner: {error}") from None
        for option in sorted(unknown):
            log.warning("Beam does not know --%s, and leaves it to the runner.", option)
        if known["streaming"]:
            raise UsageError("Leave out Beam's --streaming: each batch is a bounded pipeline.")
        mode = options.view_as(DirectOptions).direct_running_mode
        self._shares_memory = self._name is None and mode != "multi_processing"

    def run(self, elements: Iterable[Any], transform: beam.PTransform, scratch: Path) -> list[Any]:
        """The output of `transform`, in any order. Several threads may call this at once.

        From workers in other processes it comes back through files under `scratch`.
        """
        if self._shares_memory:
            key, output = uuid.uuid4().hex, list[Any]()
            _in_memory[key] = list(elements), output
            try:
                source = beam.Impulse() | "Take" >> beam.FlatMap(_take, key)
                self._run(source, transform, beam.Map(_give, key))
            finally:
                del _in_memory[key]
            return output
        with tempfile.TemporaryDirectory(dir=scratch.absolute()) as folder:
            # As bytes, because Create spends seconds on inferring the types of nested elements.
            packed = beam.Create([pickle.dumps(element) for element in elements])
            source = packed | "Unpack" >> beam.Map(_unpack)
            self._run(source, transform, beam.ParDo(_WriteBundle(Path(folder))))
            files = sorted(Path(folder).glob("*.bundle"))
            return [element for file in files for element in pickle.loads(file.read_bytes())]

    def _run(self, source: Any, transform: Any, sink: Any) -> None:
        pipeline = beam.Pipeline(self._runner(), PipelineOptions(self._arguments))
        _ = pipeline | "Hand in" >> source | transform | "Hand back" >> sink
        pipeline.run().wait_until_finish()

    def _runner(self) -> Any:
        return create_runner(self._name) if self._name else FnApiRunner()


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
