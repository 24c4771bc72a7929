"""The one-machine backfill driver: files in, rows out."""

import hashlib
import logging
import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

from gistline.pipelines.outlook import Outlook
from gistline.pipelines.processor import Processor, open_processor
from gistline.pipelines.settings import Hints, Settings
from gistline.pipelines.sources.files import Reader
from gistline.pipelines.sources.locations import InputFile, find_files
from gistline.pipelines.sources.record import Kind, Record
from gistline.pipelines.state.runs import Run
from gistline.pipelines.tally import Tally, counted
from gistline.pipelines.transforms.ingest import Parser
from gistline.pipelines.upkeep import keep_up
from gistline.schemas.errors import ModelCrashError, ServerUnavailableError
from gistline.schemas.inference import Task
from gistline.schemas.tables import SCHEMAS

log = logging.getLogger(__name__)

# FnApiRunner holds a stage's whole output in memory, so the input goes through in parts.
_RECORDS_PER_PART = 20_000
_BYTES_PER_PART = 32_000_000
_STEP_SECONDS = 15.0
_MAX_FAILED_STEPS = 3
_MAX_CRASHED_STEPS = 20  # It takes four crashes, and the restarts between, to find a culprit.
_SECONDS_AFTER_CRASH = 4.0

TASK_OF: dict[Kind, Task] = {"issues": "titles", "threads": "threads"}
BetweenSteps = Callable[[Outlook | None], None]


def backfill(
    kind: Kind,
    inputs: Iterable[str | Path],
    settings: Settings,
    hints: Hints | None = None,
    *,
    redo: bool = False,
) -> Tally:
    """Read everything into the state, then infer what changed.

    No thread is summarized from a part of its events, and a rerun after a kill or a success
    asks the model only for what has no row yet or, with `redo`, a row of another model.
    """
    files = outside(settings.out, find_files(inputs, hints))
    task = TASK_OF[kind]
    with open_processor(settings, [task]) as (job, parser):

        def between_steps(outlook: Outlook | None) -> None:
            keep_up(job.folder, deleted_by=time.time() - settings.timing.purge_after)
            job.tally.report_progress(job.waiting, outlook)

        model = prepare(job, task, settings, redo=redo)
        run = job.start_backfill(identity(files, kind, model, settings))
        if run.records:
            log.info("Resuming after %s.", counted(run.records, "record"))
        if run.stage == "reading":
            _ingest(job, parser, Reader(files, kind), run, between_steps)
        work_off(job, task, settings, between_steps)
        keep_up(job.folder, deleted_by=math.inf)
        job.reach("done")
        return job.tally


def prepare(job: Processor, task: Task, settings: Settings, *, redo: bool) -> str | None:
    """Wait for the model. With `redo`, return the name that rows must have."""
    if task == "threads" or settings.blocked_words:
        job.enforce_word_list()
    job.lanes[task].await_model(settings.wait)
    model = job.lanes[task].model_name() if redo else None
    job.issues.redo_unless = job.threads.redo_unless = model
    return model


def work_off(job: Processor, task: Task, settings: Settings, between_steps: BetweenSteps) -> None:
    """Turn all that waits in the state into rows."""
    while task == "threads" and job.look(math.inf, exact=True):
        between_steps(None)
    _infer(job, task, settings, between_steps)
    while job.archive():
        pass


def outside(out: Path, files: list[InputFile]) -> list[InputFile]:
    """The output folder may lie inside an input folder."""
    own = [out.resolve() / name for name in (*SCHEMAS, "_state", "report.html")]
    return [
        f for f in files if f.system or not any(map(Path(f.path).resolve().is_relative_to, own))
    ]


def identity(
    files: list[InputFile], kind: Kind, model: str | None, settings: Settings
) -> str | None:
    """All that decides which records are read and which of them are queued."""
    if any(file.size is None for file in files):
        return None
    facts = [(file.name, file.size, file.modified, file.hints) for file in files]
    asked = (kind, model, settings.only_poor_titles, settings.max_words, settings.method)
    wishes = settings.keep_text, settings.quality, settings.screen, settings.writer
    return hashlib.sha256(repr((facts, asked, wishes)).encode()).hexdigest()


def _ingest(
    job: Processor, parser: Parser, reader: Reader, run: Run, between_steps: BetweenSteps
) -> None:
    records = iter(reader)
    deque(islice(records, run.records), maxlen=0)
    passed = reader.share_read() or 0.0

    def share_read(_: int) -> float | None:
        share = reader.share_read()
        return (share - passed) / (1 - passed) if share and passed < 1 else None

    outlook = Outlook("Reading", share_read)
    for part in in_parts(records, _RECORDS_PER_PART):
        job.ingest(parser.parse(part, run.number))
        between_steps(outlook)
    job.reach("read")


def _infer(job: Processor, task: Task, settings: Settings, between_steps: BetweenSteps) -> None:
    lane, failures, total = job.lanes[task], 0, job.waiting()
    outlook = Outlook(task.capitalize(), lambda waiting: 1 - waiting / total)
    while jobs := job.next_jobs(task, math.inf, min(_STEP_SECONDS, settings.deadline / 4)):
        step = lane.run(jobs)
        job.complete(step)
        between_steps(outlook)
        failures = failures + 1 if step.error else 0
        if step.error is None:
            continue
        if not isinstance(step.error, ServerUnavailableError):
            raise step.error
        has_crashed = isinstance(step.error, ModelCrashError)
        if failures >= (_MAX_CRASHED_STEPS if lane.is_wary else _MAX_FAILED_STEPS):
            raise ServerUnavailableError(
                f"{step.error} Check the server or raise --deadline, then run the same "
                "command to resume."
            )
        log.warning("%s", step.error)
        if has_crashed:
            time.sleep(_SECONDS_AFTER_CRASH)  # Until it is restarted, Triton says "ready".
        lane.await_model(settings.wait)


def in_parts(records: Iterable[Record], most: int) -> Iterator[list[Record]]:
    part: list[Record] = []
    size = 0
    for record in records:
        part.append(record)
        size += len(record.value or b"")
        if len(part) == most or size >= _BYTES_PER_PART:
            yield part
            part, size = [], 0
    if part:
        yield part
