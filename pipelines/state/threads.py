"""Each thread's facts, one database row a slot, and when its next summary is due."""

import json
import sqlite3

from pipelines.fold import ARTICLE, Fact, Facts, Slot, Stamp, is_deletion, outranks, thread_of
from pipelines.summarizing import Memo, Policy, SummaryJob, due_time
from schemas.rows import RejectRow, SummaryRow


class ThreadStore:
    def __init__(self, db: sqlite3.Connection, policy: Policy, *, interval: float) -> None:
        self._db = db
        self._policy = policy
        self._interval = interval

    def absorb(
        self, thread_id: str, facts: Facts, now: float, *, recheck: bool = False
    ) -> SummaryRow | None:
        """Merge new facts in. If any holds, or with `recheck`, the thread becomes due.

        Deleted, edited or excluded text does not wait: a row without it is returned at once.
        """
        if is_deletion(self._fact(thread_id, ARTICLE)):
            return None
        if is_deletion(facts.get(ARTICLE)):
            facts = {ARTICLE: facts[ARTICLE]}
            self._db.execute("DELETE FROM facts WHERE thread_id = ?", (thread_id,))

        changed, retracted = recheck, False
        for slot, fact in facts.items():
            old = self._fact(thread_id, slot)
            if outranks(slot, fact, old):
                self._db.execute(
                    "INSERT OR REPLACE INTO facts VALUES (?, ?, ?, ?, ?)",
                    (thread_id, *slot, json.dumps(fact, ensure_ascii=False)),
                )
                changed = True
                edited = slot.kind == "text" and old is not None and old.value != fact.value
                retracted |= edited or is_deletion(fact) or slot.kind == "excluded"
        return self._make_due(thread_id, now, retracted=retracted) if changed else None

    def enforce_word_list(self, now: float) -> list[SummaryRow | None]:
        """Retract what current rows show of blocked comments. The list may be newer than they."""
        blocked = self._policy.blocked
        rows = self._db.execute("SELECT id, memo FROM threads WHERE memo IS NOT NULL")
        offending = []
        for thread_id, stored in rows:
            memo = Memo.model_validate_json(stored)
            quoted = (self._fact(thread_id, Slot("text", key)) for key in memo.quoted)
            texts = [memo.row.summary or "", *(fact.value[0] for fact in quoted if fact)]
            if any(map(blocked.occurs_in, texts)):
                offending.append(thread_id)
        return [self._make_due(thread_id, now, retracted=True) for thread_id in offending]

    def waiting(self) -> int:
        query = "SELECT count(*) FROM threads WHERE due_at IS NOT NULL"
        return int(self._db.execute(query).fetchone()[0])

    def next_jobs(self, by: float, limit: int) -> list[SummaryJob]:
        """The threads that are due by the time `by`, the longest overdue first."""
        query = "SELECT id, memo FROM threads WHERE due_at <= ? ORDER BY due_at, id LIMIT ?"
        return [self._job(*row) for row in self._db.execute(query, (by, limit)).fetchall()]

    def complete(
        self, job: SummaryJob, result: Memo | RejectRow, now: float
    ) -> SummaryRow | RejectRow | None:
        """Record a job's result. Returns the row to write, unless the current one says the same."""
        self._db.execute(
            "UPDATE threads SET due_at = NULL, summarized_at = ? WHERE id = ?", (now, job.thread_id)
        )
        return result if isinstance(result, RejectRow) else self._remember(job, result)

    def _make_due(self, thread_id: str, now: float, *, retracted: bool) -> SummaryRow | None:
        self._db.execute("INSERT OR IGNORE INTO threads (id) VALUES (?)", (thread_id,))
        query = "SELECT summarized_at, memo FROM threads WHERE id = ?"
        summarized_at, memo = self._db.execute(query, (thread_id,)).fetchone()
        self._db.execute(
            "UPDATE threads SET due_at = coalesce(due_at, ?) WHERE id = ?",
            (due_time(now, summarized_at, self._interval), thread_id),
        )
        if retracted and memo:
            job = self._job(thread_id, memo)
            if retraction := job.retraction():
                return self._remember(job, retraction)
        return None

    def _remember(self, job: SummaryJob, memo: Memo) -> SummaryRow | None:
        if job.memo and job.memo.row.content() == memo.row.content():
            return None
        self._db.execute(
            "UPDATE threads SET memo = ? WHERE id = ?", (memo.model_dump_json(), job.thread_id)
        )
        return memo.row

    def _job(self, thread_id: str, memo: str | None) -> SummaryJob:
        query = "SELECT kind, comment_id, event_id, fact FROM facts WHERE thread_id = ?"
        facts = {
            Slot(*slot): _decode(fact) for *slot, fact in self._db.execute(query, (thread_id,))
        }
        remembered = Memo.model_validate_json(memo) if memo else None
        return SummaryJob(thread_id, thread_of(facts), remembered, self._policy)

    def _fact(self, thread_id: str, slot: Slot) -> Fact | None:
        row = self._db.execute(
            """SELECT fact FROM facts
            WHERE thread_id = ? AND kind = ? AND comment_id = ? AND event_id = ?""",
            (thread_id, *slot),
        ).fetchone()
        return _decode(row[0]) if row else None


def _decode(stored: str) -> Fact:
    stamp, value = json.loads(stored)
    return Fact(Stamp(*stamp), value)
