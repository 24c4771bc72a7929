"""The first step of every pipeline: parse records, and fold what they say about each thread."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import apache_beam as beam
from apache_beam.metrics import Metrics

from gistline.pipelines.core.parsing import IssueVersion, ParsedChunk, parse_chunk
from gistline.pipelines.transforms.coding import unmeasured


class Parse(beam.PTransform):
    """From `Chunk`s to `ParsedChunk`s."""

    def expand(self, chunks: Any) -> Any:
        return chunks | beam.Map(_parse).with_output_types(unmeasured(ParsedChunk))


def by_issue(parsed: Any) -> Iterable[tuple[str, list[IssueVersion]]]:
    versions = defaultdict(list)
    for version in parsed.issues:
        versions[version.issue.id].append(version)
    return versions.items()


def rejects_of(parsed: Any) -> Any:
    return parsed.rejects


def count_skips(skips: Mapping[str, int]) -> None:
    for reason, count in skips.items():
        Metrics.counter("gistline", f"skipped: {reason}").inc(count)


def _parse(chunk: Any) -> Any:
    """Elements are typed Any on purpose. From our hints Beam would derive row schemas, which are
    slow and, in Flatten, fail or not with the order of a set.
    """
    parsed = parse_chunk(chunk)
    Metrics.counter("gistline", "records").inc(parsed.records)
    count_skips(parsed.skips)
    for name, count in parsed.ignored.items():
        Metrics.counter("gistline", f"ignored: {name}").inc(count)
    return parsed
