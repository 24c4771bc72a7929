"""The backfill driver: files in, rows out."""

import logging
import math
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from pipelines.processor import Processor, open_processor
from pipelines.settings import Settings
from pipelines.sources.files import find_files, read_records
from pipelines.sources.record import Kind, Record
from pipelines.tally import Tally
from pipelines.upkeep import keep_up
from schemas.errors import ModelCrashError, ServerUnavailableError
from schemas.inference import Task

log = logging.getLogger(__name__)

# FnApiRunner holds a stage's whole output in memory, so the input goes through in shards.
_RECORDS_PER_SHARD = 20_000
_BYTES_PER_SHARD = 32_000_000
_STEP_SECONDS = 30.0
_MAX_FAILED_STEPS = 3
_MAX_CRASHED_STEPS = 20  # It takes four crashes, and the restarts between, to find a culprit.
_SECONDS_AFTER_CRASH = 4.0


def backfill(kind: Kind, inputs: Iterable[Path], settings: Settings) -> Tally:
    """Read everything into the state, then infer what changed.

    No thread is summarized from a part of its events, and a rerun after a kill or a success
    asks the model only for what has no row yet.
    """
    files = find_files(inputs)
    task: Task = "titles" if kind == "issues" else "threads"
    with open_processor(settings, [task], backfill=True) as job:
        if task == "threads" or settings.blocked_words:
            job.enforce_word_list()
        job.lanes[task].await_model(settings.wait)
        for shard in _shards(read_records(files, kind)):
            job.ingest(job.parse(shard))
            _between_steps(job, settings)
        while task == "threads" and job.look(math.inf, exact=True):
            _between_steps(job, settings)
        _infer(job, task, settings)
        while job.archive():
            pass
        keep_up(job.folder, deleted_by=math.inf)
        return job.tally


def _infer(job: Processor, task: Task, settings: Settings) -> None:
    lane, failures = job.lanes[task], 0
    while jobs := job.next_jobs(task, math.inf, min(_STEP_SECONDS, settings.deadline / 4)):
        step = lane.run(jobs)
        job.complete(step)
        _between_steps(job, settings)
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


def _between_steps(job: Processor, settings: Settings) -> None:
    keep_up(job.folder, deleted_by=time.time() - settings.timing.purge_after)
    job.tally.report_progress(job.waiting)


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
