"""The steps that both drivers repeat. Each changes the state and the tables in one commit.

`ingest` moves records into the state and needs no model. `look` finds what is worth a model call,
and `complete` turns the model's answers into rows. Input thus keeps flowing, and deletions keep
taking effect, while the model server is down.
"""

import gc
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Literal

from gistline.pipelines.lane import Lane, Step
from gistline.pipelines.settings import Settings
from gistline.pipelines.sources.record import Position
from gistline.pipelines.state import database
from gistline.pipelines.state.erasures import ErasureStore
from gistline.pipelines.state.issues import IssueStore
from gistline.pipelines.state.kept import KeptIssues, drop_kept
from gistline.pipelines.state.outbox import Outbox
from gistline.pipelines.state.runs import Run, add_skips
from gistline.pipelines.state.threads import ThreadStore
from gistline.pipelines.subjects import Rejection, Subject
from gistline.pipelines.summarizing import Policy
from gistline.pipelines.suspects import CrashLog
from gistline.pipelines.tables.folder import OutputFolder, open_output
from gistline.pipelines.tables.redaction import purged_reject
from gistline.pipelines.tally import Tally, cause_of
from gistline.pipelines.titling import TitleJob
from gistline.pipelines.transforms.inference import Infer, Job, handlers_for
from gistline.pipelines.transforms.ingest import Parsed, Parser
from gistline.pipelines.transforms.runners import beam_options
from gistline.pipelines.transforms.running import BoundedRunner
from gistline.schemas.inference import Task
from gistline.schemas.mapping import FieldMapping
from gistline.schemas.rows import RejectRow, Row


class Processor:
    """Only the lanes may be used from other threads."""

    def __init__(
        self,
        folder: OutputFolder,
        lanes: dict[Task, Lane],
        policy: Policy,
        settings: Settings,
    ) -> None:
        self.folder = folder
        self.lanes = lanes
        self.tally = Tally()
        self.issues = IssueStore(
            folder.db,
            self.tally.skips,
            only_poor=settings.only_poor_titles,
            quality=settings.quality,
            writer=settings.writer,
        )
        self._kept = KeptIssues(folder.db, is_keeping=bool(settings.keep_text))
        self.threads = ThreadStore(folder.db, policy, settings.timing)
        self.outbox: Outbox | None = None
        """If set, new rows also go there."""
        self._run: Run | None = None

    def start_backfill(self, given: str | None) -> Run:
        """`given` identifies the input, so that a run that was cut short can be resumed."""
        with self._commit():
            self._run = Run.start(self.folder.db, given)
        return self._run

    def reach(self, stage: Literal["read", "done"]) -> None:
        assert self._run is not None
        with self._commit():
            self._run.stage = stage
            self._run.save()

    def waiting(self) -> int:
        return self.issues.waiting() + self.threads.waiting()

    def enforce_word_list(self) -> None:
        with self._commit() as rows:
            rows += self.threads.enforce_word_list(time.time())

    def ingest(self, parsed: Parsed, position: Position | None = None) -> None:
        """Commit the records' effect on the state, their rejects and deletions, and `position`."""
        now, is_backfill = time.time(), self._run is not None
        with self._commit() as rows:
            for chunk in parsed.chunks:
                rows += chunk.rejects
                rows += [self.issues.admit(v, now, newest_only=is_backfill) for v in chunk.issues]
                self._kept.note(chunk.issues)
                self.tally.skips.update(chunk.skips)
            for thread_id, facts in parsed.threads.items():
                rows.append(self.threads.absorb(thread_id, facts, now, recheck=is_backfill))
            if position:
                database.save_position(self.folder.db, position)
            if self._run:
                self._run.records += parsed.records
                self._run.save()
            self.tally.records += parsed.records

    def look(self, due_by: float, *, exact: bool) -> bool:
        """Bring some threads that are due up to date. False if none is due."""
        if not self.threads.is_due(due_by):
            return False
        with self._commit() as rows:
            rows += self.threads.look(due_by, time.time(), exact=exact)
        return True

    def next_jobs(self, task: Task, due_by: float, seconds: float) -> Sequence[Job]:
        """The jobs for a step of about this length."""
        limit = self.lanes[task].limit(seconds)
        if task == "titles":
            return self.issues.next_jobs(limit)
        return self.threads.next_jobs(due_by, limit, time.time(), seconds)

    def complete(self, step: Step) -> None:
        if not step.results:
            return
        with self._commit() as rows:
            for job, result in step.results:
                if not isinstance(job, TitleJob):
                    rows += self.threads.complete(job, result, step.started_at, time.time())
                elif isinstance(row := self.issues.complete(job, result), RejectRow):
                    rows.append(Rejection(row, [Subject("issues", job.version.issue.id)]))
                else:
                    rows.append(row)

    def archive(self) -> bool:
        """Put some quiet threads away. False if there is none."""
        if quiet := self.threads.quiet(time.time()):
            with self._commit():
                for thread_id in quiet:
                    self.threads.put_away(thread_id)
        return bool(quiet)

    @property
    def _number(self) -> int:
        return self._run.number if self._run else 0

    @contextmanager
    def _commit(self) -> Iterator[list[Row | Rejection | None]]:
        offered: list[Row | Rejection | None] = []
        skipped = self.tally.skips.copy()
        with self.tally.undone_on_failure(), self.folder.commit() as rows:
            yield offered
            add_skips(self.folder.db, self._number, self.tally.skips - skipped)
            rows += filter(None, map(self._admitted, filter(None, offered)))
            self.tally.rows.update(row.table for row in rows)
            if self.outbox:
                self.outbox.add(rows)

    def _admitted(self, offer: Row | Rejection) -> Row | None:
        row, subjects = offer if isinstance(offer, Rejection) else (offer, [])
        if not isinstance(row, RejectRow):
            return row
        self.tally.rejects[cause_of(row.reason)] += 1
        if self._run and not database.is_new_reject(self.folder.db, row):
            return None
        if row.payload and any(map(self._is_deleted, subjects)):
            return row.model_copy(update=purged_reject(row.reason))
        ErasureStore(self.folder.db).watch(Rejection(row, subjects))
        return row

    def _is_deleted(self, subject: Subject) -> bool:
        if subject.kind == "issues":
            return self.issues.is_deleted(subject.id)
        return self.threads.is_deleted(subject, time.time())


@contextmanager
def open_processor(settings: Settings, tasks: Sequence[Task]) -> Iterator[tuple[Processor, Parser]]:
    """Check the settings and lock the output folder."""
    handlers, options = handlers_for(settings, tasks), beam_options(settings.beam_arguments)
    mapping, policy = FieldMapping(settings.mapping), Policy.of(settings)
    with open_output(settings.out) as folder, ExitStack() as stack:
        if settings.keep_text is False:
            drop_kept(folder.db)
        crashes = None if settings.server else CrashLog(folder.staging.parent)
        if crashes:
            stack.enter_context(crashes.watching())
        lanes = {
            h.task: Lane(h, BoundedRunner(Infer(h), options, folder.staging), crashes)
            for h in handlers
        }
        stack.enter_context(_rare_collections())
        yield Processor(folder, lanes, policy, settings), Parser(mapping, options, folder.staging)


@contextmanager
def _rare_collections() -> Iterator[None]:
    """A batch makes many small objects, and collecting after each 700 takes a third of its time."""
    before = gc.get_threshold()
    gc.set_threshold(50_000, 5, 5)
    try:
        yield
    finally:
        gc.set_threshold(*before)
