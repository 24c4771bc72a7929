"""One thread of the cluster's stream. It is the one-machine store, on a database of its own."""

import json
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from gistline.pipelines.fold import Facts, as_rows, from_rows, is_deletion, merge
from gistline.pipelines.freshness import SETTLE_SECONDS, Timing
from gistline.pipelines.parsing import Progress
from gistline.pipelines.state.database import memory_database
from gistline.pipelines.state.erasures import ErasureStore, Note
from gistline.pipelines.state.threads import ThreadStore
from gistline.pipelines.summarizing import Memo, Policy, SummaryJob
from gistline.schemas.rows import RejectRow, Row, SummaryRow

_TIME_SLICE = 15.0  # Seconds of the model for a long thread. The worker's other keys wait so long.


class Arrival(NamedTuple):
    """What one batch of records said about a thread."""

    facts: Facts
    progress: Progress
    at: float

    def encode(self) -> bytes:
        return json.dumps([as_rows(self.facts), self.progress, self.at]).encode()

    @staticmethod
    def decode(stored: bytes) -> "Arrival":
        rows, progress, at = json.loads(stored)
        return Arrival(from_rows(rows), Progress(*progress), at)

    def wanted_by(self, looked_at: float, timing: Timing) -> float:
        """When the thread must be opened for it. Text may be an edit of what a row quotes."""
        if any(map(is_deletion, self.facts.values())):
            return self.at
        due = timing.due_time(self.at, looked_at)
        only_likes = all(slot.kind in ("count", "delta") for slot in self.facts)
        return due if only_likes else min(due, self.at + SETTLE_SECONDS)


class ThreadKey:
    """Its revisions follow from the events read, and not from how many rows it has written.

    A job that goes back to a checkpoint thus never gives an old row's revision to another state
    of the thread, and its last row outranks all that were written before the failure.
    """

    def __init__(self, thread_id: str, image: bytes | None, policy: Policy, timing: Timing) -> None:
        head, _, pages = zlib.decompress(image).partition(b"\n") if image else (b"[]", b"", b"")
        self._id = thread_id
        self._progress = Progress(*json.loads(head))
        self._db = memory_database(pages)
        self._store = ThreadStore(self._db, policy, timing)
        self._has_erased = False

    def absorb(self, arrivals: Sequence[Arrival], now: float) -> tuple[list[Row], Note]:
        """The rows that cannot wait, and the deletions."""
        rows = self._store.enforce_word_list(now)
        if arrivals:
            for arrival in arrivals:
                self._progress = self._progress.plus(arrival.progress)
            facts, first = merge(a.facts for a in arrivals), min(a.at for a in arrivals)
            rows += filter(None, [self._store.absorb(self._id, facts, first, recheck=True)])
        erased = ErasureStore(self._db).take().deletions
        self._has_erased = bool(erased)
        clean_from = self._revision(is_final=False)
        return self._ranked(rows), Note(deletions=[(*d[:3], clean_from) for d in erased])

    def look(self, now: float) -> list[Row]:
        self._store.forget_row(self._id)
        return self._ranked(self._store.look(now, now, exact=False))

    def jobs(self, now: float) -> list[SummaryJob]:
        """One, if the model is due. It stays due until it is completed."""
        return self._store.next_jobs(now, 1, now, _TIME_SLICE)

    def complete(self, job: SummaryJob, result: Memo | RejectRow | None, now: float) -> list[Row]:
        self._store.forget_row(self._id)
        return self._ranked(self._store.complete(job, result, now, now))

    def times(self) -> tuple[float, float | None]:
        """When it was last looked at, and when it next has work."""
        return self._store.times(self._id)

    def image(self) -> bytes:
        if self._has_erased:
            self._db.execute("VACUUM")
        head = json.dumps(self._progress).encode()
        return zlib.compress(head + b"\n" + self._db.serialize(), 1)

    def close(self) -> None:
        self._db.close()

    def _ranked(self, rows: list[Row]) -> list[Row]:
        update = {"revision": self._revision(is_final=self.times()[1] is None)}
        return [r.model_copy(update=update) if isinstance(r, SummaryRow) else r for r in rows]

    def _revision(self, *, is_final: bool) -> int:
        return self._progress.newest + 2 * self._progress.facts + is_final
