"""The newest version of each issue, and the queue of versions that wait for a title."""

import hashlib
import json
import sqlite3
from collections import Counter
from dataclasses import asdict

from pipelines.fold import UNTIMED, known_time
from pipelines.parsing import IssueVersion
from pipelines.titling import TitleJob, deletion_row
from schemas.events import Issue
from schemas.rows import RejectRow, TitleRow, next_revision


class IssueStore:
    def __init__(self, db: sqlite3.Connection, skips: Counter[str]) -> None:
        """`skips` counts, by reason, the versions that end in no row."""
        self._db = db
        self._skips = skips

    def admit(self, version: IssueVersion, *, newest_only: bool) -> TitleRow | None:
        """Queue a version unless a newer one is known. A deletion's row is returned at once.

        Of two versions with the same time, the later to arrive is the newer. With `newest_only`
        it replaces the versions that still wait.
        """
        issue = version.issue
        known = self._db.execute(
            "SELECT time, revision, content_hash, deleted FROM issues WHERE id = ?", (issue.id,)
        ).fetchone()
        time, revision, content_hash, deleted = known or (UNTIMED, 0, None, False)
        if deleted or (version.time < time and not issue.deleted):
            self._skips["issue already deleted" if deleted else "older version"] += 1
            return None
        if (new_hash := _content_hash(issue)) == content_hash:
            self._db.execute("UPDATE issues SET time = ? WHERE id = ?", (version.time, issue.id))
            self._skips["seen before"] += 1
            return None

        revision = next_revision(revision, known_time(version.time))
        self._db.execute(
            """INSERT INTO issues VALUES (:id, :time, :revision, :hash, :deleted, NULL)
            ON CONFLICT DO UPDATE SET time = :time, revision = :revision, content_hash = :hash,
                deleted = :deleted, current_row = iif(:deleted, NULL, current_row)""",
            {
                "id": issue.id,
                "time": version.time,
                "revision": revision,
                "hash": new_hash,
                "deleted": issue.deleted,
            },
        )
        if newest_only or issue.deleted:
            replaced = self._db.execute("DELETE FROM issue_queue WHERE id = ?", (issue.id,))
            self._skips["older version"] += replaced.rowcount
        if issue.deleted:
            return deletion_row(version, revision)
        self._db.execute(
            "INSERT INTO issue_queue (id, revision, version) VALUES (?, ?, ?)",
            (issue.id, revision, json.dumps([asdict(issue), version.time, version.origin])),
        )
        return None

    def waiting(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM issue_queue").fetchone()[0])

    def next_jobs(self, limit: int) -> list[TitleJob]:
        """The jobs that have waited longest, one an issue, so that each sees the row before it."""
        rows = self._db.execute(
            """SELECT q.version, q.revision, i.current_row
            FROM issue_queue q JOIN issues i USING (id)
            WHERE q.place = (SELECT min(place) FROM issue_queue WHERE id = q.id)
            ORDER BY q.place LIMIT ?""",
            (limit,),
        )
        return [
            TitleJob(_decode(version), revision, row and TitleRow.model_validate_json(row))
            for version, revision, row in rows
        ]

    def complete(self, job: TitleJob, result: TitleRow | RejectRow) -> TitleRow | RejectRow | None:
        """Dequeue a job. Returns the row to write, unless the current one says the same."""
        issue_id = job.version.issue.id
        self._db.execute(
            "DELETE FROM issue_queue WHERE id = ? AND revision = ?", (issue_id, job.revision)
        )
        if isinstance(result, RejectRow):
            # Forget the content, so that sending it again tries the model again.
            self._db.execute("UPDATE issues SET content_hash = NULL WHERE id = ?", (issue_id,))
        elif job.previous and job.previous.content() == result.content():
            self._skips["seen before"] += 1
            return None
        else:
            self._db.execute(
                "UPDATE issues SET current_row = ? WHERE id = ?",
                (result.model_dump_json(), issue_id),
            )
        return result


def _content_hash(issue: Issue) -> str:
    content = [issue.body, issue.title, issue.project, issue.url, issue.deleted]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:32]


def _decode(stored: str) -> IssueVersion:
    fields, time, origin = json.loads(stored)
    return IssueVersion(Issue(**fields), time, origin)
