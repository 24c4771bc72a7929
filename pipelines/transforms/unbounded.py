"""A cluster's stream after parsing: a step for each key, and then the files."""

from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam
from apache_beam.metrics import Metrics

from gistline.pipelines.core.arrival import Arrival
from gistline.pipelines.core.effects import Deletion, Skip
from gistline.pipelines.core.issue_rules import IssueRules
from gistline.pipelines.core.subjects import Rejection
from gistline.pipelines.core.thread_rules import ThreadRules
from gistline.pipelines.settings import Settings
from gistline.pipelines.storage.commit import add_file
from gistline.pipelines.storage.folder import Folder, shard_of
from gistline.pipelines.storage.state.erasures import Note
from gistline.pipelines.transforms.inference import handlers_for
from gistline.pipelines.transforms.keyed_issues import StepIssues
from gistline.pipelines.transforms.keyed_threads import StepThreads
from gistline.pipelines.transforms.parse import by_issue, count_skips, rejects_of
from gistline.pipelines.transforms.resuming import ResumeFormat1
from gistline.schemas.inference import TASKS
from gistline.schemas.rows import ROWS

WINDOW_SECONDS = 3
_ROWS_PER_FILE = 50_000
_SHARDS_PER_WRITER = 32
_NOTES = "notes"
_NOW = beam.DoFn.TimestampParam


class StepPerKey(beam.PTransform):
    """From `ParsedChunk`s to effects. The labels of the stateful steps name a savepoint's parts."""

    def __init__(self, settings: Settings, folder: Folder) -> None:
        super().__init__("Process")
        titles, threads = handlers_for(settings, TASKS)
        thread_rules = ThreadRules(settings.summary_policy(), settings.timing)
        self._issues = StepIssues(IssueRules(settings.title_policy()), titles)
        self._threads = StepThreads(thread_rules, threads, folder)

    def expand(self, parsed: Any) -> Any:
        by_id = tuple[str, Any]
        rejects = parsed | "Rejects" >> beam.FlatMap(rejects_of).with_output_types(Any)
        summaries = (
            parsed
            | "By thread" >> beam.FlatMap(_by_thread).with_output_types(by_id)
            | "Fold and summarize" >> beam.ParDo(self._threads).with_output_types(Any)
        )
        versions = parsed | "By issue" >> beam.FlatMap(by_issue).with_output_types(by_id)
        resumed = (
            parsed
            | "Nothing" >> beam.FlatMap(_nothing).with_output_types(tuple[int, Any])
            | "Write titles" >> beam.ParDo(ResumeFormat1()).with_output_types(by_id)
        )
        titles = (
            (versions, resumed)
            | "Versions" >> beam.Flatten()
            | "Keep the newest" >> beam.ParDo(self._issues).with_output_types(Any)
        )
        return (rejects, summaries, titles) | beam.Flatten()


class WriteTables(beam.PTransform):
    """A file for each table and window. A window opens with its first row, on the wall clock."""

    def __init__(self, folder: Folder, shards: int) -> None:
        super().__init__()
        self._folder = folder
        self._writers = -(-shards // _SHARDS_PER_WRITER)

    def expand(self, effects: Any) -> Any:
        return (
            effects
            | "By table"
            >> beam.FlatMap(_by_table, self._writers).with_output_types(tuple[str, str])
            | "Window" >> beam.GroupIntoBatches(_ROWS_PER_FILE, WINDOW_SECONDS)
            | "Write" >> beam.Map(_write, self._folder)
        )


def _nothing(_: Any) -> Any:
    return []


def _by_thread(parsed: Any, now: Any = _NOW) -> Any:
    return [(k, Arrival(f, parsed.progress[k], float(now))) for k, f in parsed.threads.items()]


def _by_table(effect: Any, writers: int) -> Iterator[tuple[str, str]]:
    written = [effect]
    if isinstance(effect, Skip):
        count_skips({effect.reason: effect.records})
        written = []
    elif isinstance(effect, Deletion):
        written = [Note.of(effect)]
    elif isinstance(effect, Rejection):
        written = [Note.of(effect), effect.row]
    for item in filter(None, written):
        text, table = item.model_dump_json(), _NOTES if isinstance(item, Note) else item.table
        yield f"{table} {shard_of(text, writers)}", text


def _write(window: tuple[str, Iterable[str]], folder: Folder) -> None:
    key, texts = window
    if (table := key.split()[0]) == _NOTES:
        folder.add_notes([Note.model_validate_json(text) for text in texts])
        return
    rows = [ROWS[table].model_validate_json(text) for text in texts]
    add_file(folder.storage, rows[0].table, rows)
    Metrics.counter("gistline", f"rows: {table}").inc(len(rows))
