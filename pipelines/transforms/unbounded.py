"""The cluster's stream, from chunks of records to files."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam
from apache_beam.metrics import Metrics

from gistline.pipelines.cluster.thread_key import Arrival
from gistline.pipelines.parsing import Chunk, ParsedChunk, parse_chunk
from gistline.pipelines.settings import Settings
from gistline.pipelines.shared.folder import SharedFolder, shard_of
from gistline.pipelines.shared.storage import Storage
from gistline.pipelines.state.erasures import Note
from gistline.pipelines.subjects import Rejection
from gistline.pipelines.summarizing import Policy
from gistline.pipelines.titling import TitleJob
from gistline.pipelines.transforms.coding import unmeasured
from gistline.pipelines.transforms.keyed import AdmitIssues, FoldThreads, WriteTitles, count_skips
from gistline.schemas.rows import RejectRow, Row, SummaryRow, TitleRow, reject_key

WINDOW_SECONDS = 3
_ROWS_PER_FILE = 50_000
_SHARDS_PER_WRITER = 32
_NOTES = "notes"
_ROW_TYPES: dict[str, type[Row]] = {t.table: t for t in (TitleRow, SummaryRow, RejectRow)}
_NOW = beam.DoFn.TimestampParam


class Process(beam.PTransform):
    """From `Chunk`s to rows, `Rejection`s and `Note`s."""

    def __init__(self, settings: Settings, storage: Storage, shards: int) -> None:
        super().__init__()
        self._fold = FoldThreads(settings, Policy.of(settings), storage)
        self._write = WriteTitles(settings)
        self._shards = shards

    def expand(self, chunks: Any) -> Any:
        by_id, by_shard = tuple[str, Any], tuple[int, Any]
        parsed = chunks | "Parse" >> beam.Map(_parse).with_output_types(unmeasured(ParsedChunk))
        rejects = parsed | "Rejects" >> beam.FlatMap(_rejects).with_output_types(Any)
        summaries = (
            parsed
            | "By thread" >> beam.FlatMap(_by_thread).with_output_types(by_id)
            | "Fold and summarize" >> beam.ParDo(self._fold).with_output_types(Any)
        )
        admitted = (
            parsed
            | "By issue" >> beam.FlatMap(_by_issue).with_output_types(by_id)
            | "Keep the newest" >> beam.ParDo(AdmitIssues()).with_output_types(Any)
        )
        deletions = admitted | "Deletions" >> beam.Filter(_needs_no_model)
        titles = (
            admitted
            | "By shard" >> beam.FlatMap(_by_shard, self._shards).with_output_types(by_shard)
            | "Write titles" >> beam.ParDo(self._write).with_output_types(Any)
        )
        return (rejects, summaries, deletions, titles) | beam.Flatten()


class WriteTables(beam.PTransform):
    """A file for each table and window. A window opens with its first row, on the wall clock."""

    def __init__(self, folder: SharedFolder, shards: int) -> None:
        super().__init__()
        self._folder = folder
        self._writers = -(-shards // _SHARDS_PER_WRITER)

    def expand(self, results: Any) -> Any:
        return (
            results
            | "By table"
            >> beam.FlatMap(_by_table, self._writers).with_output_types(tuple[str, str])
            | "Window" >> beam.GroupIntoBatches(_ROWS_PER_FILE, WINDOW_SECONDS)
            | "Write" >> beam.Map(_write, self._folder)
        )


def _parse(chunk: Any) -> Any:
    assert isinstance(chunk, Chunk)
    parsed = parse_chunk(chunk)
    Metrics.counter("gistline", "records").inc(len(chunk.records))
    count_skips(parsed.skips)
    return parsed


def _rejects(parsed: Any) -> Any:
    return parsed.rejects


def _by_thread(parsed: ParsedChunk, now: Any = _NOW) -> Any:
    return [(k, Arrival(f, parsed.progress[k], float(now))) for k, f in parsed.threads.items()]


def _by_issue(parsed: ParsedChunk) -> Any:
    versions = defaultdict(list)
    for version in parsed.issues:
        versions[version.issue.id].append(version)
    return versions.items()


def _needs_no_model(item: Any) -> bool:
    return not isinstance(item, TitleJob)


def _by_shard(item: Any, shards: int) -> Iterator[Any]:
    if isinstance(item, TitleJob):
        yield shard_of(item.version.issue.id, shards), item


def _by_table(item: Any, writers: int) -> Iterator[tuple[str, str]]:
    if isinstance(item, Rejection):
        key = reject_key(item.row.origin, item.row.payload).hex()
        if item.subjects:
            yield from _by_table(Note(rejects=[(*s, key) for s in item.subjects]), writers)
        item = item.row
    text = item.model_dump_json()
    table = _NOTES if isinstance(item, Note) else item.table
    yield f"{table} {shard_of(text, writers)}", text


def _write(window: tuple[str, Iterable[str]], folder: SharedFolder) -> None:
    key, texts = window
    if (table := key.split()[0]) == _NOTES:
        folder.add_notes([Note.model_validate_json(text) for text in texts])
        return
    rows = [_ROW_TYPES[table].model_validate_json(text) for text in texts]
    folder.append(rows[0].table, rows)
    Metrics.counter("gistline", f"rows: {table}").inc(len(rows))
