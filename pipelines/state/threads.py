"""Each thread's way from a change to a row.

A change makes a thread due. When it is due it is looked at: its counts are brought up to date, and
the model is asked now, later or not at all. All times are the wall clock's.
"""

import sqlite3
from collections.abc import Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass

from gistline.pipelines.fold import (
    ARTICLE,
    UNTIMED,
    Facts,
    Slot,
    Standing,
    is_deletion,
    known_time,
    thread_of,
)
from gistline.pipelines.freshness import Change, Timing
from gistline.pipelines.state.erasures import ErasureStore
from gistline.pipelines.state.facts import FactStore
from gistline.pipelines.state.turns import Turns
from gistline.pipelines.subjects import Subject
from gistline.pipelines.summarizing import Memo, Policy, SummaryJob, summary_row
from gistline.schemas.rows import RejectRow, Row, SummaryRow

_LOOKS_PER_COMMIT = 200
_SECONDS_AFTER_FAILURE = 600.0


@dataclass(slots=True)
class _Entry:
    """A row of the table `threads`, whose schema says what the columns mean."""

    id: str
    time: int = UNTIMED
    edition: int = 0
    revision: int = 0
    row_hash: bytes | None = None
    active_at: float | None = 0.0
    behind_since: float | None = None
    due_at: float | None = None
    looked_at: float = 0.0
    ask_at: float | None = None
    asked_at: float = 0.0
    matters: bool = False


class ThreadStore:
    def __init__(self, db: sqlite3.Connection, policy: Policy, timing: Timing) -> None:
        self._db = db
        self._policy = policy
        self._timing = timing
        self._turns = Turns(db)
        self.redo_unless: str | None = None
        """If set, a thread that comes again goes to the model unless this one summarized it."""

    def absorb(
        self, thread_id: str, new: Facts, now: float, *, recheck: bool = False
    ) -> SummaryRow | None:
        """Merge new facts in. If any holds, or with `recheck`, the thread becomes due.

        Deleted, edited or excluded text does not wait: a row without it is returned at once.
        """
        with self._open(thread_id, now) as (entry, facts):
            merged = facts.merge(new)
            if not (merged.facts or recheck):
                return None
            if merged.newest < merged.newest_replaced == entry.time or "" in merged.deleted:
                entry.time = facts.newest()
            entry.time = max(entry.time, merged.newest)
            entry.edition += merged.content
            entry.active_at = now
            self._make_due(entry, now)
            memo = self._memo(thread_id) if self.redo_unless else None
            if memo and memo.reply.model != self.redo_unless:
                self._remember(thread_id, memo.model_copy(update={"input_hash": None}))
            row = self._retract(entry, facts, now) if merged.withdrawn else None
            for comment_id in merged.deleted:
                subject = Subject("threads", thread_id, comment_id)
                ErasureStore(self._db).add(subject, entry.revision, now)
            return row

    def look(self, due_by: float, now: float, *, exact: bool) -> list[Row]:
        """Look at some due threads. With `exact`, even a slight change goes to the model."""
        query = "SELECT id FROM threads WHERE due_at <= ? ORDER BY due_at LIMIT ?"
        rows = []
        for (thread_id,) in self._db.execute(query, (due_by, _LOOKS_PER_COMMIT)).fetchall():
            with self._open(thread_id, now) as (entry, facts):
                memo, standing = self._memo(thread_id), _standing(entry, facts)
                model_is_late = entry.ask_at is not None and entry.ask_at < now
                entry.due_at, entry.looked_at = None, now
                change = self._schedule(entry, memo, standing, now)
                answer_is_near = change is Change.MATTERS and not model_is_late
                if change is Change.NONE or not (exact or answer_is_near):
                    rows.append(self._row(entry, standing, memo))
        return list(filter(None, rows))

    def next_jobs(
        self, due_by: float, limit: int, now: float, time_slice: float
    ) -> list[SummaryJob]:
        """The next threads for the model. They share `time_slice`."""
        shares = self._turns.next(due_by, limit, now)
        return [self._job(key, time_slice * share) for key, share in shares.items()]

    def complete(
        self, job: SummaryJob, result: Memo | RejectRow | None, asked_at: float, now: float
    ) -> list[Row]:
        """Record a job's result. The thread may have changed since the job was made."""
        self._turns.taken(job.thread_id, now, finished=result is not None)
        if result is None:
            return []
        with self._open(job.thread_id, now) as (entry, facts):
            standing = _standing(entry, facts)
            entry.ask_at, entry.asked_at, entry.behind_since = None, asked_at, asked_at
            if isinstance(result, RejectRow):
                entry.behind_since = entry.due_at and asked_at
                entry.asked_at = now + _SECONDS_AFTER_FAILURE  # Or each like would fail it again.
                row = self._row(entry, standing, self._memo(entry.id))
                return [result, row] if row else [result]
            memo = result if job.edition == entry.edition else self._checked(result, facts)
            self._remember(entry.id, memo if standing.likes else None)
            self._schedule(entry, memo, standing, now)
            return list(filter(None, [self._row(entry, standing, memo)]))

    def enforce_word_list(self, now: float) -> list[Row]:
        """Retract what current rows show of blocked comments. The list may be newer than they."""
        fingerprint, rows = self._policy.fingerprint, []
        last = self._db.execute("SELECT fingerprint FROM last_policy").fetchone()
        self._db.execute("REPLACE INTO last_policy VALUES (1, ?)", (fingerprint,))
        if not self._policy.blocked or last == (fingerprint,):
            return []
        is_blocked = self._policy.blocked.occurs_in
        for (thread_id,) in self._db.execute("SELECT thread_id FROM memos").fetchall():
            memo, was_archived = self._memo(thread_id), self._entry(thread_id).active_at is None
            assert memo is not None
            with self._open(thread_id, now) as (entry, facts):
                shown = [memo.reply.summary or "", *memo.reply.topics]
                shown += [view.point or "" for view in memo.reply.viewpoints]
                blocked = {
                    key for key in memo.cited() if is_blocked(facts.quotable_text(key) or "")
                }
                if blocked or any(map(is_blocked, shown)):
                    self._make_due(entry, now)
                    rows.append(self._retract(entry, facts, now, blocked))
            if was_archived and entry.due_at is None:
                self.put_away(thread_id)
        return list(filter(None, rows))

    def quiet(self, now: float) -> list[str]:
        """Some threads that have had no event for long, and whose rows are up to date."""
        query = """SELECT id FROM threads
            WHERE active_at <= ? AND due_at IS NULL AND ask_at IS NULL LIMIT 20"""
        return [key for (key,) in self._db.execute(query, (now - self._timing.archive_after,))]

    def put_away(self, thread_id: str) -> None:
        FactStore(self._db, thread_id).pack()
        self._db.execute("UPDATE threads SET active_at = NULL WHERE id = ?", (thread_id,))

    def is_deleted(self, subject: Subject, now: float) -> bool:
        if not self._db.execute("SELECT 1 FROM threads WHERE id = ?", (subject.id,)).fetchone():
            return False
        with self._open(subject.id, now) as (_, facts):
            slots = ARTICLE, Slot("text", subject.comment_id)
            return any(is_deletion(facts.get(slot)) for slot in slots)

    def is_due(self, by: float) -> bool:
        return bool(self._db.execute("SELECT 1 FROM threads WHERE due_at <= ?", (by,)).fetchone())

    def waiting(self) -> int:
        query = """SELECT (SELECT count(*) FROM threads WHERE due_at IS NOT NULL)
            + (SELECT count(*) FROM threads WHERE ask_at IS NOT NULL AND due_at IS NULL)"""
        return int(self._db.execute(query).fetchone()[0])

    def behind_since(self) -> float | None:
        """When the oldest change came that should show in a row and does not yet."""
        query = "SELECT min(behind_since) FROM threads WHERE behind_since IS NOT NULL"
        since: float | None = self._db.execute(query).fetchone()[0]
        return since

    def times(self, thread_id: str) -> tuple[float, float | None]:
        """When it was last looked at, and when it next needs a look or the model."""
        entry = self._entry(thread_id)
        return entry.looked_at, min(filter(None, (entry.due_at, entry.ask_at)), default=None)

    def forget_row(self, thread_id: str) -> None:
        """Its next row is written even if it says what the last one said."""
        self._db.execute("UPDATE threads SET row_hash = NULL WHERE id = ?", (thread_id,))

    @contextmanager
    def _open(self, thread_id: str, now: float) -> Iterator[tuple[_Entry, FactStore]]:
        """A thread, taken out of the archive if need be. Changes to the entry are saved."""
        entry, facts = self._entry(thread_id), FactStore(self._db, thread_id)
        if entry.active_at is None:
            facts.unpack()
            entry.active_at = now
        yield entry, facts
        values = [getattr(entry, name) for name in entry.__slots__]
        self._db.execute(f"REPLACE INTO threads VALUES ({', '.join('?' * len(values))})", values)

    def _entry(self, thread_id: str) -> _Entry:
        row = self._db.execute("SELECT * FROM threads WHERE id = ?", (thread_id,)).fetchone()
        return _Entry(*row or [thread_id])

    def _make_due(self, entry: _Entry, now: float) -> None:
        entry.due_at = entry.due_at or self._timing.due_time(now, entry.looked_at)
        entry.behind_since = entry.behind_since or now

    def _schedule(self, entry: _Entry, memo: Memo | None, standing: Standing, now: float) -> Change:
        """Decide when the model is to be asked. A later change never puts that back."""
        if not standing.likes:
            change = Change.NONE
        else:
            change = memo.change(standing, self._policy) if memo else Change.MATTERS
        if change is Change.NONE:
            entry.ask_at = None
        else:
            wanted = now + (self._timing.patience(entry.id) if change is Change.SLIGHT else 0)
            allowed = max(wanted, entry.asked_at + self._timing.refresh_interval)
            entry.ask_at = min(allowed, entry.ask_at or allowed)
        entry.matters = change is Change.MATTERS
        if not entry.matters and entry.due_at is None:
            entry.behind_since = None
        return change

    def _retract(
        self, entry: _Entry, facts: FactStore, now: float, blocked: Set[str] = frozenset()
    ) -> SummaryRow | None:
        entry.asked_at = min(entry.asked_at, now)  # What made the model fail may be gone.
        if not entry.revision:
            return None
        memo, standing = self._memo(entry.id), _standing(entry, facts)
        checked = self._checked(memo, facts, blocked) if memo and standing.likes else None
        if checked is not memo:
            self._remember(entry.id, checked)
        if not standing.likes:
            entry.ask_at = None
        return self._row(entry, standing, checked)

    def _checked(self, memo: Memo, facts: FactStore, blocked: Set[str] = frozenset()) -> Memo:
        is_blocked = self._policy.blocked.occurs_in
        texts = {key: facts.quotable_text(key) for key in memo.quoted}
        return memo.retracted(
            {key: text for key, text in texts.items() if text and not is_blocked(text)},
            (text for text in facts.quotable_texts() if not is_blocked(text)),
            facts.excluded() | blocked,
        )

    def _row(self, entry: _Entry, standing: Standing, memo: Memo | None) -> SummaryRow | None:
        """The row to write, unless the current one says the same."""
        row = summary_row(entry.id, standing, memo, self._policy, entry.revision)
        if row is None:
            return None
        digest = row.digest()
        if digest == entry.row_hash:
            return None
        entry.revision, entry.row_hash = row.revision, digest
        return row

    def _job(self, thread_id: str, time_slice: float) -> SummaryJob:
        thread = thread_of(FactStore(self._db, thread_id).load())
        edition, memo = self._entry(thread_id).edition, self._memo(thread_id)
        return SummaryJob(thread_id, thread, edition, memo, self._policy, time_slice)

    def _memo(self, thread_id: str) -> Memo | None:
        query = "SELECT memo FROM memos WHERE thread_id = ?"
        row = self._db.execute(query, (thread_id,)).fetchone()
        return Memo.model_validate_json(row[0]) if row else None

    def _remember(self, thread_id: str, memo: Memo | None) -> None:
        self._db.execute("DELETE FROM memos WHERE thread_id = ?", (thread_id,))
        if memo:
            self._db.execute("INSERT INTO memos VALUES (?, ?)", (thread_id, memo.model_dump_json()))


def _standing(entry: _Entry, facts: FactStore) -> Standing:
    article = facts.get(ARTICLE)
    title = article.value[0] if article and article.value else None
    deleted = is_deletion(article)
    return Standing(title, facts.likes(), deleted, known_time(entry.time), entry.edition)
