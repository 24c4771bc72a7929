"""Each thread's facts, a database row a slot, and each comment's likes, kept added up."""

import json
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from gistline.pipelines.fold import (
    ARTICLE,
    UNTIMED,
    Fact,
    Facts,
    Slot,
    Stamp,
    added,
    is_deletion,
    outranks,
)

_COLUMNS = "kind, comment_id, event_id, time, run, position, value"


@dataclass
class Merged:
    """What new facts changed in a thread."""

    facts: int = 0
    newest: int = UNTIMED
    newest_replaced: int = UNTIMED
    content: bool = False
    """Whether more than likes changed."""
    withdrawn: bool = False
    """Whether some text may no longer be shown."""
    deleted: list[str] = field(default_factory=list)
    """The comments' ids, or "" for the whole thread."""

    def note(self, slot: Slot, fact: Fact, old: Fact | None) -> None:
        self.facts += 1
        self.newest = max(self.newest, fact.stamp.time)
        if old:
            self.newest_replaced = max(self.newest_replaced, old.stamp.time)
        if slot.kind in ("count", "delta") or (old and old.value == fact.value):
            return
        self.content = True
        self.withdrawn |= slot.kind == "excluded" or (slot.kind == "text" and old is not None)
        if is_deletion(fact):
            self.withdrawn = True
            self.deleted.append(slot.comment_id)


class FactStore:
    """One thread. A like costs a few lookups, however many comments and likes came before it."""

    def __init__(self, db: sqlite3.Connection, thread_id: str) -> None:
        self._db = db
        self._id = thread_id

    def merge(self, facts: Facts) -> Merged:
        merged = Merged()
        if is_deletion(self.get(ARTICLE)):
            return merged
        if is_deletion(facts.get(ARTICLE)):
            facts = {ARTICLE: facts[ARTICLE]}
            self._clear()
        changes: dict[str, list[tuple[Slot, Fact, Fact | None]]] = defaultdict(list)
        for slot, fact in facts.items():
            if slot.kind == "url" and self._is_deleted(slot.comment_id, facts):
                continue
            old = None if self._write("IGNORE", slot, fact) else self.get(slot)
            if outranks(slot, fact, old):
                if old:
                    self._write("REPLACE", slot, fact)
                merged.note(slot, fact, old)
                if slot.comment_id:
                    changes[slot.comment_id].append((slot, fact, old))
        for comment_id, own in changes.items():
            self._add_up(comment_id, own)
        query = "DELETE FROM facts WHERE thread_id = ? AND kind = 'url' AND comment_id = ?"
        for comment_id in merged.deleted:
            self._db.execute(query, (self._id, comment_id))
        return merged

    def get(self, slot: Slot) -> Fact | None:
        row = self._db.execute(
            """SELECT time, run, position, value FROM facts
            WHERE thread_id = ? AND kind = ? AND comment_id = ? AND event_id = ?""",
            (self._id, *slot),
        ).fetchone()
        return row and Fact(Stamp(*row[:3]), _decode(row[3]))

    def likes(self) -> dict[str, int]:
        """Of each live comment."""
        query = "SELECT comment_id, likes FROM comments WHERE thread_id = ? AND live"
        return dict(self._db.execute(query, (self._id,)))

    def size(self) -> int:
        query = "SELECT count(*) FROM comments WHERE thread_id = ? AND live"
        return int(self._db.execute(query, (self._id,)).fetchone()[0])

    def newest(self) -> int:
        query = "SELECT max(time) FROM facts WHERE thread_id = ?"
        return int(self._db.execute(query, (self._id,)).fetchone()[0])

    def quotable_text(self, comment_id: str) -> str | None:
        text, excluded = (self.get(Slot(kind, comment_id)) for kind in ("text", "excluded"))
        return text.value[0] if text and text.value and not (excluded and excluded.value) else None

    def excluded(self) -> set[str]:
        query = "SELECT comment_id FROM facts WHERE thread_id = ? AND kind = 'excluded' AND value"
        return {comment_id for (comment_id,) in self._db.execute(query, (self._id,))}

    def quotable_texts(self) -> Iterator[str]:
        return filter(None, map(self.quotable_text, self.likes()))

    def load(self) -> Facts:
        """Facts that give the same comments as all of them: each comment's likes are one count."""
        query = f"""SELECT {_COLUMNS} FROM facts
            WHERE thread_id = ? AND kind IN ('article', 'text', 'excluded', 'url')"""
        return _with_counts(self._db.execute(query, (self._id,)), self.likes())

    def pack(self) -> None:
        """Move the thread from the working tables into the archive, as one compressed value."""
        tables = [
            self._db.execute(f"SELECT {columns} WHERE thread_id = ?", (self._id,)).fetchall()
            for columns in (f"{_COLUMNS} FROM facts", "comment_id, likes, live FROM comments")
        ]
        packed = zlib.compress(json.dumps(tables).encode())
        self._db.execute("INSERT INTO archive VALUES (?, ?)", (self._id, packed))
        self._clear()

    def unpack(self) -> None:
        query = "DELETE FROM archive WHERE thread_id = ? RETURNING packed"
        ((packed,),) = self._db.execute(query, (self._id,)).fetchall()
        facts, comments = (
            [(self._id, *row) for row in rows] for rows in json.loads(zlib.decompress(packed))
        )
        self._db.executemany("INSERT INTO facts VALUES (?, ?, ?, ?, ?, ?, ?, ?)", facts)
        self._db.executemany("INSERT INTO comments VALUES (?, ?, ?, ?)", comments)

    def peek(self) -> Facts:
        """As `load`, but from the archive too, which it leaves as it is."""
        query = "SELECT packed FROM archive WHERE thread_id = ?"
        if not (row := self._db.execute(query, (self._id,)).fetchone()):
            return self.load()
        facts, comments = json.loads(zlib.decompress(row[0]))
        likes = {key: count for key, count, is_live in comments if is_live}
        return _with_counts((row for row in facts if row[0] not in ("count", "delta")), likes)

    def _is_deleted(self, comment_id: str, new: Facts) -> bool:
        slot = Slot("text", comment_id)
        return is_deletion(new.get(slot)) or is_deletion(self.get(slot))

    def _write(self, on_conflict: str, slot: Slot, fact: Fact) -> bool:
        value = fact.value
        stored = json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value
        query = f"INSERT OR {on_conflict} INTO facts VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        return self._db.execute(query, (self._id, *slot, *fact.stamp, stored)).rowcount == 1

    def _add_up(self, comment_id: str, changes: list[tuple[Slot, Fact, Fact | None]]) -> None:
        count = self.get(Slot("count", comment_id))
        step, total, live = 0, None, None
        for slot, fact, old in changes:
            if slot.kind == "delta":
                step += added(fact, count) - added(old, count)
            elif slot.kind == "count":
                total = fact.value + self._deltas_after(comment_id, fact.stamp)
            elif slot.kind == "text":
                live = not is_deletion(fact)
        self._db.execute(
            """INSERT INTO comments VALUES (:thread, :id, coalesce(:total, :step), :live IS 1)
            ON CONFLICT DO UPDATE
            SET likes = coalesce(:total, likes + :step), live = coalesce(:live, live)""",
            {"thread": self._id, "id": comment_id, "step": step, "total": total, "live": live},
        )

    def _deltas_after(self, comment_id: str, stamp: Stamp) -> int:
        query = """SELECT coalesce(sum(value), 0) FROM facts WHERE thread_id = ? AND kind = 'delta'
            AND comment_id = ? AND (time, run, position) > (?, ?, ?)"""
        return int(self._db.execute(query, (self._id, comment_id, *stamp)).fetchone()[0])

    def _clear(self) -> None:
        for table in ("facts", "comments"):
            self._db.execute(f"DELETE FROM {table} WHERE thread_id = ?", (self._id,))


def _with_counts(rows: Iterable[Any], likes: dict[str, int]) -> Facts:
    facts = {Slot(*row[:3]): Fact(Stamp(*row[3:6]), _decode(row[6])) for row in rows}
    return facts | {Slot("count", key): Fact(Stamp(UNTIMED), n) for key, n in likes.items()}


def _decode(stored: str | int | None) -> Any:
    return json.loads(stored) if isinstance(stored, str) else stored
