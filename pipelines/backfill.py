"""The backfill driver: files in, rows out."""

import hashlib
import logging
import math
import time
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from pipelines.outlook import Outlook
from pipelines.processor import Processor, open_processor
from pipelines.settings import Hints, Settings
from pipelines.sources.files import Reader
from pipelines.sources.locations import InputFile, find_files
from pipelines.sources.record import Kind, Record
from pipelines.tally import Tally, counted
from pipelines.upkeep import keep_up
from schemas.errors import ModelCrashError, ServerUnavailableError
from schemas.inference import Task
from schemas.tables import SCHEMAS

log = logging.getLogger(__name__)

# FnApiRunner holds a stage's whole output in memory, so the input goes through in shards.
_RECORDS_PER_SHARD = 20_000
_BYTES_PER_SHARD = 32_000_000
_STEP_SECONDS = 15.0
_MAX_FAILED_STEPS = 3
_MAX_CRASHED_STEPS = 20  # It takes four crashes, and the restarts between, to find a culprit.
_SECONDS_AFTER_CRASH = 4.0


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
    files = _outside(settings.out, find_files(inputs, hints))
    task: Task = "titles" if kind == "issues" else "threads"
    with open_processor(settings, [task]) as job:
        if task == "threads" or settings.blocked_words:
            job.enforce_word_list()
        job.lanes[task].await_model(settings.wait)
        model = job.lanes[task].model_name() if redo else None
        job.issues.redo_unless = job.threads.redo_unless = model
        run = job.start_backfill(_identity(files, kind, model, settings))
        if run.records:
            log.info("Resuming after %s.", counted(run.records, "record"))
        if run.stage == "reading":
            _ingest(job, Reader(files, kind), run.records, settings)
        while task == "threads" and job.look(math.inf, exact=True):
            _between_steps(job, settings)
        _infer(job, task, settings)
        while job.archive():
            pass
        keep_up(job.folder, deleted_by=math.inf)
        job.reach("done")
        return job.tally


def _outside(out: Path, files: list[InputFile]) -> list[InputFile]:
    """The output folder may lie inside an input folder."""
    own = [out.resolve() / name for name in (*SCHEMAS, "_state", "report.html")]
    return [
        f for f in files if f.system or not any(map(Path(f.path).resolve().is_relative_to, own))
    ]


def _identity(
    files: list[InputFile], kind: Kind, model: str | None, settings: Settings
) -> str | None:
    """All that decides which records are read and which of them are queued."""
    if any(file.size is None for file in files):
        return None
    facts = [(file.name, file.size, file.modified, file.hints) for file in files]
    asked = (kind, model, settings.only_poor_titles, settings.max_words, settings.method)
    return hashlib.sha256(repr((facts, asked, settings.keep_text)).encode()).hexdigest()


def _ingest(job: Processor, reader: Reader, committed: int, settings: Settings) -> None:
    records = iter(reader)
    deque(islice(records, committed), maxlen=0)
    passed = reader.share_read() or 0.0

    def share_read(_: int) -> float | None:
        share = reader.share_read()
        return (share - passed) / (1 - passed) if share and passed < 1 else None

    outlook = Outlook("Reading", share_read)
    for shard in _shards(records):
        job.ingest(job.parse(shard))
        _between_steps(job, settings, outlook)
    job.reach("read")


def _infer(job: Processor, task: Task, settings: Settings) -> None:
    lane, failures, total = job.lanes[task], 0, job.waiting()
    outlook = Outlook(task.capitalize(), lambda waiting: 1 - waiting / total)
    while jobs := job.next_jobs(task, math.inf, min(_STEP_SECONDS, settings.deadline / 4)):
        step = lane.run(jobs)
        job.complete(step)
        _between_steps(job, settings, outlook)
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


def _between_steps(job: Processor, settings: Settings, outlook: Outlook | None = None) -> None:
    keep_up(job.folder, deleted_by=time.time() - settings.timing.purge_after)
    job.tally.report_progress(job.waiting, outlook)


def _shards(records: Iterable[Record]) -> Iterator[list[Record]]:
    shard: list[Record] = []
    size = 0
    for record in records:
        shard.append(record)
        size += len(record.value or b"")
        if len(shard) == _RECORDS_PER_SHARD or size >= _BYTES_PER_SHARD:
            yield shard
            shard, size = [], 0
    if shard:
        yield shard
