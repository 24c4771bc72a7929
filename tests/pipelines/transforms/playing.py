"""Run a cluster's stream on the clock of a `TestStream`."""

import json

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing import test_stream
from apache_beam.transforms.window import TimestampedValue

from gistline.pipelines.core.parsing import Chunk
from gistline.pipelines.core.record import Record
from gistline.pipelines.storage.claiming import claim
from gistline.pipelines.storage.folder import Folder
from gistline.pipelines.transforms.parse import Parse
from gistline.pipelines.transforms.unbounded import StepPerKey, WriteTables

START = 4_000_000_000  # Ahead of the wall clock, which a timer never lags behind.


def record(event):
    kind = "threads" if "thread_id" in event else "issues"
    return Record(kind, "topic[0]@0", json.dumps(event).encode(), 0)


def play_stream(settings, script, until):
    """`script` has the events of each second. The clock moves a second at a time."""
    claim(folder := Folder.at(settings.out), "stream", 2)
    stream = test_stream.TestStream(coder=beam.coders.PickleCoder())
    stream.advance_processing_time(START)
    for second in range(until):
        if events := script.get(second):
            chunk = Chunk(0, [record(event) for event in events], measures_progress=True)
            stream.add_elements([TimestampedValue(chunk, START + second)])
        stream.advance_processing_time(1)
    stream.advance_watermark_to_infinity()
    with beam.Pipeline("BundleBasedDirectRunner", PipelineOptions([], streaming=True)) as pipeline:
        _ = pipeline | stream | Parse() | StepPerKey(settings, folder) | WriteTables(folder, 2)
