"""Keep a folder's files few and free of deleted text. Only the folder's writer can do that."""

import logging
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from gistline.pipelines.state.database import scrub, state_in
from gistline.pipelines.state.erasures import Erasures, ErasureStore
from gistline.pipelines.state.outbox import Outbox
from gistline.pipelines.tables.compaction import Plan, grouped, rewrite
from gistline.pipelines.tables.folder import OutputFolder, Replacement, open_output, writing_to
from gistline.pipelines.tables.lock import FolderInUseError
from gistline.pipelines.tables.reading import table_files
from gistline.pipelines.tally import counted
from gistline.schemas.errors import GistlineError, WriteError
from gistline.schemas.tables import SCHEMAS

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Upkeep:
    """One round: `due`, then `rewrite` on any thread, then `finish`. Commits may go on between."""

    folder: OutputFolder
    plan: Plan
    erasures: Erasures
    requests: list[Path]

    @classmethod
    def due(
        cls, folder: OutputFolder, *, deleted_by: float, thorough: bool = False
    ) -> "Upkeep | None":
        """All deletions are purged if one came by `deleted_by`, or if `gistline compact` asks."""
        with writing_to(folder.path):
            folder.publish()
            requests = list(_requests(folder.path).glob("*.request"))
            thorough = thorough or bool(requests)
            store = ErasureStore(folder.db)
            oldest = store.oldest()
            purges = oldest is not None and (thorough or oldest <= deleted_by)
            plan = {t: grouped(table_files(folder.path / t), thorough=thorough) for t in SCHEMAS}
            merges = any(len(group) > 1 for groups in plan.values() for group in groups)
            if not (thorough or purges or merges):
                return None
            return cls(folder, plan, store.pending() if purges else Erasures(), requests)

    def rewrite(self) -> list[Replacement]:
        with writing_to(self.folder.path):
            return rewrite(self.plan, self.erasures, self.folder.staging)

    def finish(self, replacements: list[Replacement]) -> None:
        """The deletions are forgotten last, so a round that is cut short is done again."""
        folder, db = self.folder, self.folder.db
        with folder.commit(replacements):
            Outbox(db).drop_purged(self.erasures.last)
        with writing_to(folder.path):
            folder.publish()
            if (self.erasures.last or self.requests) and not scrub(db):
                raise WriteError(
                    f"Cannot purge the state in {folder.path}: a program is reading it."
                )
            if self.erasures.last:
                with folder.commit():
                    purged = ErasureStore(db).forget(self.erasures)
                done = {"event": "purge", "deletions": purged}
                log.info("Purged the text of %s.", counted(purged, "deletion"), extra=done)
            for request in self.requests:
                request.unlink(missing_ok=True)

    def give_up(self, error: GistlineError) -> None:
        """Tell those who asked for this round why it failed."""
        for request in self.requests:
            with suppress(OSError):
                request.rename(request.with_suffix(".failed")).write_text(str(error))


def keep_up(folder: OutputFolder, *, deleted_by: float, thorough: bool = False) -> None:
    if upkeep := Upkeep.due(folder, deleted_by=deleted_by, thorough=thorough):
        upkeep.finish(upkeep.rewrite())


def compact(path: Path) -> None:
    """Merge and purge now. If a job holds the folder, ask it to, and wait until it has."""
    if not state_in(path).is_file():
        raise GistlineError(f"{path} is no output folder. Name the folder that was given to --out.")
    before = _count_files(path)
    request = _requests(path) / f"{uuid.uuid4().hex}.request"
    failure = request.with_suffix(".failed")
    with writing_to(path):
        request.parent.mkdir(exist_ok=True)
        request.touch()
    try:
        for attempt in count():
            with suppress(FolderInUseError), open_output(path, "compact") as folder:
                keep_up(folder, deleted_by=time.time())
            if not request.exists():
                break
            if not attempt:
                log.info("A job is writing to %s. Waiting for it to do the work.", path)
        if failure.exists():
            raise GistlineError(
                failure.read_text() or f"The job cannot compact {path}: see its log."
            )
    finally:
        request.unlink(missing_ok=True)
        failure.unlink(missing_ok=True)
    after = counted(_count_files(path), "file")
    log.info("Done: %s in place of %s, and no deleted text.", after, f"{before:,}")


def _requests(folder: Path) -> Path:
    return folder / "_state" / "compact-requests"


def _count_files(folder: Path) -> int:
    return sum(len(table_files(folder / table)) for table in SCHEMAS)
