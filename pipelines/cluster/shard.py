"""One shard of a cluster's backfill: a one-machine folder whose state lives in the shared one."""

import tempfile
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from gistline.pipelines.backfill import TASK_OF, prepare, work_off
from gistline.pipelines.lane import Lane
from gistline.pipelines.outlook import Outlook
from gistline.pipelines.processor import Processor
from gistline.pipelines.settings import Settings
from gistline.pipelines.shared.folder import SharedFolder
from gistline.pipelines.sources.record import Kind
from gistline.pipelines.state.database import read_database, state_in
from gistline.pipelines.state.erasures import ErasureStore
from gistline.pipelines.summarizing import Policy
from gistline.pipelines.tables.compaction import grouped, rewrite
from gistline.pipelines.tables.folder import OutputFolder, open_output
from gistline.pipelines.tables.reading import table_files
from gistline.pipelines.transforms.inference import handlers_for
from gistline.pipelines.transforms.ingest import Parsed
from gistline.schemas.errors import GistlineError
from gistline.schemas.rows import Table
from gistline.schemas.tables import SCHEMAS

_SECONDS_PER_UPLOAD = 120.0


@dataclass(frozen=True)
class Order:
    """What all the workers of one backfill are told."""

    kind: Kind
    folder: SharedFolder
    settings: Settings
    policy: Policy
    shards: int
    run: int
    attempt: str
    redo: bool


class Receipt(BaseModel):
    """What a shard tells the driver."""

    attempt: str
    error: str | None = None
    records: int = 0
    rows: Counter[str] = Counter()
    rejects: Counter[str] = Counter()
    skips: Counter[str] = Counter()
    has_deletions: bool = False


def receipt_name(shard: int) -> str:
    return f"_state/shards/{shard}.json"


def backfill_shard(order: Order, shard: int, parts: Iterable[Parsed]) -> None:
    """`parts` has all of the shard's records, in the order of the input."""
    receipt = Receipt(attempt=order.attempt)
    try:
        with tempfile.TemporaryDirectory(prefix="gistline-shard-") as scratch:
            _Shard(order, shard, Path(scratch), receipt).run(parts)
    except GistlineError as error:
        receipt.error = str(error)
    order.folder.storage.write(receipt_name(shard), receipt.model_dump_json().encode())


class _Shard:
    def __init__(self, order: Order, number: int, scratch: Path, receipt: Receipt) -> None:
        self._order = order
        self._storage = order.folder.storage
        self._state = f"_state/shards/{number}.sqlite"
        self._staging = f"_state/staging/{number}"
        self._scratch = scratch
        self._receipt = receipt
        self._uploaded_at = time.monotonic()

    def run(self, parts: Iterable[Parsed]) -> None:
        order, state = self._order, state_in(self._scratch)
        state.parent.mkdir()
        self._storage.download(self._state, state)
        staged = _staged_in(state) if state.exists() else []
        for name, table in staged:  # An older release may have left them.
            order.folder.upgrade_file(table, f"{self._staging}/{name}")
        self._publish(staged)
        task = TASK_OF[order.kind]
        with open_output(self._scratch) as folder:
            self._drop_files()  # Each table's empty file, which the shared folder has already.
            lanes = {h.task: Lane(h) for h in handlers_for(order.settings, [task])}
            job = Processor(folder, lanes, order.policy, order.settings)

            def between_steps(_: Outlook | None) -> None:
                if time.monotonic() - self._uploaded_at >= _SECONDS_PER_UPLOAD:
                    self._upload(folder)

            prepare(job, task, order.settings, redo=order.redo)
            try:
                if job.start_backfill(str(order.run)).stage == "reading":
                    for part in parts:
                        job.ingest(part)
                    job.reach("read")
                work_off(job, task, order.settings, between_steps)
                job.reach("done")
            finally:
                self._upload(folder)
        receipt, tally = self._receipt, job.tally
        receipt.records, receipt.rows = tally.records, tally.rows
        receipt.rejects, receipt.skips = tally.rejects, tally.skips

    def _upload(self, folder: OutputFolder) -> None:
        """The one-machine commit again, with the state's upload as its one atomic step."""
        db, store = folder.db, ErasureStore(folder.db)
        # 1. Merge the new files, and put them where no reader looks.
        plan = {t: grouped(table_files(folder.path / t), thorough=True) for t in SCHEMAS}
        with folder.commit(rewrite(plan, store.pending(), folder.staging)):
            note = store.take()
        folder.publish()
        self._order.folder.add_notes([note])
        self._receipt.has_deletions |= bool(note.deletions)
        files = [(f, table) for table in SCHEMAS for f in table_files(folder.path / table)]
        for file, _ in files:
            self._storage.upload(file, f"{self._staging}/{file.stem}")
        # 2. Upload the state with their names.
        staged = [(file.stem, table) for file, table in files]
        db.execute("DELETE FROM staged_files")
        db.executemany("INSERT INTO staged_files VALUES (?, ?)", staged)
        copy = folder.staging / "state"
        db.execute("VACUUM INTO ?", (str(copy),))
        self._storage.upload(copy, self._state)
        copy.unlink()
        # 3. Make them visible. After a kill, the shard's next run does that first.
        self._publish(staged)
        self._drop_files()
        self._uploaded_at = time.monotonic()

    def _publish(self, staged: list[tuple[str, Table]]) -> None:
        tables = dict(staged)
        for name in self._storage.names(self._staging):
            if name in tables:
                self._storage.move(f"{self._staging}/{name}", f"{tables[name]}/{name}.parquet")
            else:
                self._storage.remove(f"{self._staging}/{name}")

    def _drop_files(self) -> None:
        for table in SCHEMAS:
            for file in table_files(self._scratch / table):
                file.unlink()


def _staged_in(state: Path) -> list[tuple[str, Table]]:
    with read_database(state) as db:
        return db.execute("SELECT name, table_name FROM staged_files").fetchall()
