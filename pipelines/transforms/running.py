"""Run one bounded Beam pipeline and bring its output back to the driver."""

import pickle
import tempfile
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.runners.runner import create_runner

from schemas.errors import UsageError

# DirectRunner would first try to download Prism, with no timeout.
_LOCAL_RUNNERS = ("", "direct", "directrunner", "fnapirunner", "switchingdirectrunner")


class BoundedRunner:
    def __init__(self, beam_arguments: Sequence[str]) -> None:
        self._arguments = list(beam_arguments)
        try:
            options = PipelineOptions(self._arguments)
            known = options.get_all_options(retain_unknown_options=False)
            name = options.view_as(StandardOptions).runner or ""
            self._runner = FnApiRunner() if name.lower() in _LOCAL_RUNNERS else create_runner(name)
        except SystemExit:  # argparse has printed the cause.
            raise UsageError("Beam did not accept its options.") from None
        except (ValueError, ImportError) as error:
            raise UsageError(f"Beam cannot use this runner: {error}") from None
        if known["streaming"]:
            raise UsageError("Leave out Beam's --streaming: each batch is a bounded pipeline.")

    def run(self, elements: Iterable[Any], transform: beam.PTransform, scratch: Path) -> list[Any]:
        """The output of `transform`, in any order. It comes back through files under `scratch`."""
        with tempfile.TemporaryDirectory(dir=scratch.absolute()) as folder:
            pipeline = beam.Pipeline(self._runner, PipelineOptions(self._arguments))
            # As bytes, because Create spends seconds on inferring the types of nested elements.
            _ = (
                pipeline
                | beam.Create([pickle.dumps(element) for element in elements])
                | "Unpack" >> beam.Map(_unpack)
                | transform
                | "Hand back" >> beam.ParDo(_WriteBundle(Path(folder)))
            )
            pipeline.run().wait_until_finish()
            files = sorted(Path(folder).glob("*.bundle"))
            return [element for file in files for element in pickle.loads(file.read_bytes())]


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
