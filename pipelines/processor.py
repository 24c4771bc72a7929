"""The two steps that both drivers repeat, each a bounded Beam pipeline and one commit.

`ingest` moves records into the state and needs no model. `infer` turns what is due into rows.
Input thus keeps flowing, and deletions keep taking effect, while the model server is down.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from model_server.engines import choose_models
from model_server.threads.word_list import WordList
from pipelines.parsing import Chunk, ParsedChunk
from pipelines.settings import Settings
from pipelines.sources.record import Offsets, Record
from pipelines.state import database
from pipelines.state.issues import IssueStore
from pipelines.state.threads import ThreadStore
from pipelines.summarizing import Policy
from pipelines.tables.folder import OutputFolder, open_output
from pipelines.tally import Tally
from pipelines.titling import TitleJob
from pipelines.transforms.inference import (
    Handler,
    InProcessHandler,
    Job,
    TritonHandler,
    WriteTitlesAndSummaries,
    task_of,
)
from pipelines.transforms.ingest import ParseAndFold
from pipelines.transforms.running import BoundedRunner
from schemas.errors import UsageError
from schemas.inference import Task
from schemas.rows import RejectRow, Row

_RECORDS_PER_CHUNK = 2_000
_TITLES_PER_STEP = 64
_SUMMARIES_PER_STEP = 8


class Processor:
    def __init__(
        self,
        folder: OutputFolder,
        runner: BoundedRunner,
        handlers: dict[Task, Handler],
        settings: Settings,
        *,
        backfill: bool,
    ) -> None:
        self._folder = folder
        self._runner = runner
        self._handlers = handlers
        self._wait = settings.wait
        self._backfill = backfill
        self._run = database.start_backfill(folder.db) if backfill else 0
        self.tally = Tally()
        self.issues = IssueStore(folder.db, self.tally.skips)
        blocked = WordList.read(settings.blocked_words) if settings.blocked_words else WordList()
        policy = Policy(settings.max_words, settings.method, blocked)
        self.threads = ThreadStore(folder.db, policy, interval=settings.refresh_interval)
        if blocked:
            with self._commit() as rows:
                rows += self.threads.enforce_word_list(time.time())

    def offsets(self) -> Offsets:
        return database.load_offsets(self._folder.db)

    def waiting(self) -> int:
        return self.issues.waiting() + self.threads.waiting()

    def await_models(self) -> None:
        """Wait for Triton, or load the engines. Outside Beam, a failure can be told plainly."""
        for handler in self._handlers.values():
            if isinstance(handler, TritonHandler):
                handler.load_model().wait_until_ready(self._wait)
            else:
                handler.load_model()

    def ingest(self, records: Sequence[Record], offsets: Offsets | None = None) -> None:
        """Commit the records' effect on the state, their rejects and deletions, and `offsets`."""
        chunks = [
            Chunk(start, list(records[start : start + _RECORDS_PER_CHUNK]), self._run)
            for start in range(0, len(records), _RECORDS_PER_CHUNK)
        ]
        output = self._runner.run(chunks, ParseAndFold(), self._folder.staging) if chunks else []
        # Keyed, because a runner may deliver a bundle twice.
        parsed = {item.index: item for item in output if isinstance(item, ParsedChunk)}
        folded = dict(item for item in output if not isinstance(item, ParsedChunk))
        now = time.time()
        with self._commit() as rows:
            for _, chunk in sorted(parsed.items()):
                rows += chunk.rejects
                rows += [self.issues.admit(v, newest_only=self._backfill) for v in chunk.issues]
                self.tally.skips.update(chunk.skips)
            for thread_id, facts in folded.items():
                rows.append(self.threads.absorb(thread_id, facts, now, recheck=self._backfill))
            database.save_offsets(self._folder.db, offsets or {})
            self.tally.records += len(records)

    def infer(self, due_by: float) -> bool:
        """Commit rows for some waiting issues and threads due by `due_by`. False if none waits.

        Jobs that the model did not answer stay waiting, and the error is raised after the commit.
        """
        jobs: list[Job] = []
        if "titles" in self._handlers:
            jobs += self.issues.next_jobs(_TITLES_PER_STEP)
        if "threads" in self._handlers:
            jobs += self.threads.next_jobs(due_by, _SUMMARIES_PER_STEP)
        if not jobs:
            return False
        transform = WriteTitlesAndSummaries({t: self._handlers[t] for t in map(task_of, jobs)})
        output = self._runner.run(enumerate(jobs), transform, self._folder.staging)
        results = {outcome.index: outcome.result for outcome in output if not outcome.error}
        with self._commit() as rows:
            for index, result in sorted(results.items()):
                job = jobs[index]
                if isinstance(job, TitleJob):
                    rows.append(self.issues.complete(job, result))
                else:
                    rows.append(self.threads.complete(job, result, time.time()))
        for outcome in output:
            if outcome.error:
                raise outcome.error
        return True

    @contextmanager
    def _commit(self) -> Iterator[list[Row | None]]:
        offered: list[Row | None] = []
        with self._folder.commit() as rows:
            yield offered
            rows += [row for row in offered if row and not self._is_repeated_reject(row)]
        self.tally.rejects += sum(isinstance(row, RejectRow) for row in offered)
        self.tally.rows.update(row.table for row in rows)

    def _is_repeated_reject(self, row: Row) -> bool:
        return (
            self._backfill
            and isinstance(row, RejectRow)
            and not database.is_new_reject(self._folder.db, row)
        )


@contextmanager
def open_processor(
    settings: Settings, tasks: Sequence[Task], *, backfill: bool
) -> Iterator[Processor]:
    """Check the settings and lock the output folder."""
    handlers: dict[Task, Handler]
    if settings.server is None:
        folders = choose_models(tasks, settings.models)
        handlers = {task: InProcessHandler(task, folder) for task, folder in folders.items()}
    elif settings.models:
        raise UsageError(
            "--model runs a model in this process, so it does not go with --server. "
            "Give it to `gistline serve` instead."
        )
    else:
        handlers = {task: TritonHandler(task, settings.server, settings.deadline) for task in tasks}
    runner = BoundedRunner(settings.beam_arguments)
    with open_output(settings.out) as folder:
        yield Processor(folder, runner, handlers, settings, backfill=backfill)
