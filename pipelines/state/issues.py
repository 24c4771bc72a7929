"""The newest version of each issue, and the queue of versions that wait for a title."""

import hashlib
import json
import sqlite3
from collections import Counter

from gistline.pipelines.fold import UNTIMED, known_time
from gistline.pipelines.parsing import IssueVersion
from gistline.pipelines.settings import Writer
from gistline.pipelines.state.erasures import ErasureStore
from gistline.pipelines.subjects import Subject
from gistline.pipelines.titling import TitleJob, deletion_row, title_hash
from gistline.schemas.events import Issue
from gistline.schemas.inference import Quality, TitleRequest
from gistline.schemas.rows import RejectRow, TitleRow, next_revision

_CHARACTERS_PER_STEP = 32_000_000


class IssueStore:
    def __init__(
        self,
        db: sqlite3.Connection,
        skips: Counter[str],
        *,
        only_poor: bool,
        quality: Quality = "balanced",
        writer: Writer | None = None,
    ) -> None:
        """`skips` counts, by reason, the versions that end in no row."""
        self._db = db
        self._skips = skips
        self._only_poor = only_poor
        self._quality, self._writer = quality, writer
        self.redo_unless: str | None = None
        """If set, an issue that comes again is queued again unless this model titled it, with
        this quality and writer."""

    def admit(self, version: IssueVersion, now: float, *, newest_only: bool) -> TitleRow | None:
        """Queue a version unless a newer one is known. A deletion's row is returned at once.

        Of two versions with the same time, the later to arrive is the newer. With `newest_only`
        it replaces the versions that still wait.
        """
        issue = version.issue
        query = "SELECT time, revision, content_hash, deleted, current_row FROM issues WHERE id = ?"
        known = self._db.execute(query, (issue.id,)).fetchone()
        time, revision, content_hash, deleted, row = known or (UNTIMED, 0, None, False, None)
        if deleted or (version.time < time and not issue.deleted):
            self._skips["issue already deleted" if deleted else "older version"] += 1
            return None
        new_hash = _content_hash(issue)
        if new_hash == content_hash and not self._is_wanted_again(issue, row):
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
        if known and (newest_only or issue.deleted):
            replaced = self._db.execute("DELETE FROM issue_queue WHERE id = ?", (issue.id,))
            self._skips["older version"] += replaced.rowcount
        if issue.deleted:
            ErasureStore(self._db).add(Subject("issues", issue.id), revision, now)
            return deletion_row(version, revision)
        query = "INSERT INTO issue_queue VALUES (NULL, ?, ?, ?, ?)"
        self._db.execute(query, (issue.id, revision, encode_version(version), now))
        return None

    def waiting(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM issue_queue").fetchone()[0])

    def behind_since(self) -> float | None:
        """When the version came that has waited longest."""
        row = self._db.execute("SELECT queued_at FROM issue_queue ORDER BY place").fetchone()
        return row[0] if row else None

    def is_deleted(self, issue_id: str) -> bool:
        query = "SELECT 1 FROM issues WHERE id = ? AND deleted"
        return bool(self._db.execute(query, (issue_id,)).fetchone())

    def next_jobs(self, limit: int) -> list[TitleJob]:
        """The jobs that have waited longest."""
        rows = self._db.execute(
            """SELECT q.version, q.revision, i.current_row
            FROM issue_queue q JOIN issues i USING (id) ORDER BY q.place LIMIT ?""",
            (limit,),
        )
        jobs, size = [], 0
        for version, revision, row in rows:
            previous = row and TitleRow.model_validate_json(row)
            wishes = self._only_poor, self.redo_unless, self._quality, self._writer
            jobs.append(TitleJob(decode_version(version), revision, previous, *wishes))
            if (size := size + len(version)) > _CHARACTERS_PER_STEP:
                break
        rows.close()
        return jobs

    def complete(self, job: TitleJob, result: TitleRow | RejectRow) -> TitleRow | RejectRow | None:
        """Dequeue a job. Returns the row to write, unless the current one says the same."""
        key = job.version.issue.id, job.revision
        if not self._db.execute(
            "DELETE FROM issue_queue WHERE id = ? AND revision = ?", key
        ).rowcount:
            return None  # The issue was deleted while the model worked.
        if isinstance(result, RejectRow):
            # Forget the content, so that sending it again tries the model again.
            query = "UPDATE issues SET content_hash = NULL WHERE id = ? AND revision = ?"
            self._db.execute(query, key)
            return result
        query = "SELECT current_row FROM issues WHERE id = ?"
        (current,) = self._db.execute(query, key[:1]).fetchone()
        if current and TitleRow.model_validate_json(current).content() == result.content():
            self._skips["seen before"] += 1
            return None
        query = "UPDATE issues SET current_row = ? WHERE id = ?"
        self._db.execute(query, (result.model_dump_json(), key[0]))
        return result

    def _is_wanted_again(self, issue: Issue, current_row: str | None) -> bool:
        """Whether an unchanged issue lacks what this run asks for, and does not wait for it."""
        row = current_row and json.loads(current_row)
        if not row or (self._only_poor and not row["title_problems"]):
            return False
        if row["model"] and self.redo_unless is None:
            return False
        asked = title_hash(TitleRequest(body=issue.body or "", quality=self._quality), self._writer)
        if row["model"] and (row["model"], row["input_hash"]) == (self.redo_unless, asked):
            return False
        query = "SELECT 1 FROM issue_queue WHERE id = ?"
        return not self._db.execute(query, (issue.id,)).fetchone()


def _content_hash(issue: Issue) -> str:
    content = [issue.body, issue.title, issue.project, issue.url, issue.deleted]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:32]


def encode_version(version: IssueVersion) -> str:
    fields = {name: getattr(version.issue, name) for name in version.issue.__slots__}
    return json.dumps([fields, version.time, version.origin])


def decode_version(stored: str) -> IssueVersion:
    fields, time, origin = json.loads(stored)
    return IssueVersion(Issue(**fields), time, origin)
