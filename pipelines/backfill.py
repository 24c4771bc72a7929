"""The backfill driver: files in, rows out."""

import logging
import math
from collections.abc import Iterable, Iterator
from pathlib import Path

from pipelines.processor import open_processor
from pipelines.settings import Settings
from pipelines.sources.files import find_files, read_records
from pipelines.sources.record import Kind, Record
from pipelines.tally import Tally
from schemas.errors import ServerUnavailableError

log = logging.getLogger(__name__)

# FnApiRunner holds a stage's whole output in memory, so the input goes through in shards.
_RECORDS_PER_SHARD = 20_000
_BYTES_PER_SHARD = 32_000_000
_MAX_FAILED_STEPS = 3


def backfill(kind: Kind, inputs: Iterable[Path], settings: Settings) -> Tally:
    """Read everything into the state, then infer what changed.

    No thread is summarized from a part of its events, and a rerun after a kill or a success
    asks the model only for what has no row yet.
    """
    files = find_files(inputs)
    with open_processor(
        settings, ["titles" if kind == "issues" else "threads"], backfill=True
    ) as job:
        job.await_models()
        for shard in _shards(read_records(files, kind)):
            job.ingest(shard)
            job.tally.report_progress(job.waiting())

        failures = 0
        while True:
            try:
                if not job.infer(due_by=math.inf):
                    return job.tally
                failures = 0
                job.tally.report_progress(job.waiting())
            except ServerUnavailableError as error:
                failures += 1
                if failures == _MAX_FAILED_STEPS:
                    raise ServerUnavailableError(
                        f"{error} Check the server or raise --deadline, then run the same "
                        "command to resume."
                    ) from None
                log.warning("%s", error)
                job.await_models()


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
