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
from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.runners.runner import create_runner

from schemas.errors import UsageError

log = logging.getLogger(__name__)

# DirectRunner would first try to download Prism, with no timeout.
_LOCAL_RUNNERS = ("", "direct", "directrunner", "fnapirunner", "switchingdirectrunner")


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
            self._runner = FnApiRunner() if name.lower() in _LOCAL_RUNNERS else create_runner(name)
        except SystemExit:
            cause = complaint.getvalue().rpartition("error: ")[2].strip()
            raise UsageError(f"Beam did not accept its options: {cause}") from None
        except (ValueError, ImportError) as error:
            raise UsageError(f"Beam cannot use this runner: {error}") from None
        for option in sorted(unknown):
            log.warning("Beam does not know --%s, and leaves it to the runner.", option)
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
