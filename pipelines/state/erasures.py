"""The deletions whose text is yet to be purged, and whose text each reject holds."""

import sqlite3
from dataclasses import dataclass, field

from pydantic import BaseModel

from gistline.pipelines.sources.record import Kind
from gistline.pipelines.subjects import Rejection, Subject
from gistline.schemas.rows import reject_key


@dataclass
class Erasures:
    """What one purge removes."""

    last: int = 0
    """The place of the newest deletion among them, or 0 if there is none."""
    issues: set[str] = field(default_factory=set)
    threads: set[str] = field(default_factory=set)
    comments: dict[str, set[str]] = field(default_factory=dict)
    """By thread."""
    clean_from: dict[str, int] = field(default_factory=dict)
    """Each of those threads' first revision that is known to be without them."""
    rejects: set[bytes] = field(default_factory=set)
    """By `reject_key`."""


class Note(BaseModel):
    """A store's content, to be kept in a file. It has ids and no text."""

    deletions: list[tuple[Kind, str, str, int]] = []
    """Each subject, and its first revision without the deleted text."""
    rejects: list[tuple[Kind, str, str, str]] = []
    """Each subject, and a reject that holds its text."""

    def __bool__(self) -> bool:
        return bool(self.deletions or self.rejects)


class ErasureStore:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, subject: Subject, clean_from: int, now: float) -> None:
        query = "INSERT INTO erasures VALUES (NULL, ?, ?, ?, ?, ?)"
        self._db.execute(query, (*subject, clean_from, now))

    def watch(self, rejection: Rejection) -> None:
        key = reject_key(rejection.row.origin, rejection.row.payload)
        rows = [(*subject, key) for subject in rejection.subjects]
        self._db.executemany("INSERT OR IGNORE INTO reject_subjects VALUES (?, ?, ?, ?)", rows)

    def oldest(self) -> float | None:
        """When the deletion came that has waited longest."""
        row = self._db.execute("SELECT deleted_at FROM erasures ORDER BY place").fetchone()
        return row[0] if row else None

    def pending(self) -> Erasures:
        erasures = Erasures()
        query = "SELECT place, kind, id, comment_id, clean_from FROM erasures ORDER BY place"
        for erasures.last, kind, key, comment_id, clean_from in self._db.execute(query):
            if comment_id:
                erasures.comments.setdefault(key, set()).add(comment_id)
                erasures.clean_from[key] = clean_from
            else:
                (erasures.issues if kind == "issues" else erasures.threads).add(key)
        query = "SELECT reject FROM erasures JOIN reject_subjects USING (kind, id, comment_id)"
        erasures.rejects = {key for (key,) in self._db.execute(query)}
        return erasures

    def take(self) -> Note:
        """Empty the store. A shared folder keeps what it held."""
        query = "DELETE FROM erasures RETURNING kind, id, comment_id, clean_from"
        deletions = self._db.execute(query).fetchall()
        query = "DELETE FROM reject_subjects RETURNING kind, id, comment_id, hex(reject)"
        return Note(deletions=deletions, rejects=self._db.execute(query).fetchall())

    def restore(self, note: Note) -> None:
        for *subject, clean_from in sorted(note.deletions, key=lambda deletion: deletion[-1]):
            self.add(Subject(*subject), clean_from, 0)  # type: ignore[arg-type]
        rows = [(*subject, bytes.fromhex(key)) for *subject, key in note.rejects]
        self._db.executemany("INSERT OR IGNORE INTO reject_subjects VALUES (?, ?, ?, ?)", rows)

    def forget(self, erasures: Erasures) -> int:
        """Returns how many deletions they were."""
        return self._db.execute("DELETE FROM erasures WHERE place <= ?", (erasures.last,)).rowcount
