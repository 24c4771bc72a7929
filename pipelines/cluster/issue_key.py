"""One issue of the cluster's stream, by the rules of the one-machine store."""

import json
import sys
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from gistline.pipelines.parsing import IssueVersion
from gistline.pipelines.settings import Settings
from gistline.pipelines.state.database import memory_database
from gistline.pipelines.state.erasures import ErasureStore, Note
from gistline.pipelines.state.issues import IssueStore, decode_version, encode_version
from gistline.pipelines.titling import TitleJob
from gistline.schemas.rows import TitleRow


class Admitted(NamedTuple):
    known: str
    """What to keep for the issue's next versions. It holds no text."""
    jobs: list[TitleJob]
    deletions: list[TitleRow]
    note: Note
    skips: Counter[str]


class Admission:
    """A worker has one. Its database is empty between calls."""

    def __init__(self) -> None:
        self._db = memory_database()

    def admit(self, known: str | None, versions: Sequence[IssueVersion]) -> Admitted:
        db, skips = self._db, Counter[str]()
        store = IssueStore(db, skips, only_poor=False)
        db.execute("BEGIN")
        try:
            if known:
                db.execute("INSERT INTO issues VALUES (?, ?, ?, ?, ?, ?)", json.loads(known))
            rows = [store.admit(version, 0, newest_only=True) for version in versions]
            known = json.dumps(db.execute("SELECT * FROM issues").fetchone())
            jobs, note = store.next_jobs(sys.maxsize), ErasureStore(db).take()
            return Admitted(known, jobs, list(filter(None, rows)), note, skips)
        finally:
            db.rollback()


def encode_job(job: TitleJob) -> str:
    return f"{job.revision} {encode_version(job.version)}"


def decode_job(stored: str, settings: Settings) -> TitleJob:
    revision, _, version = stored.partition(" ")
    return TitleJob(
        decode_version(version),
        int(revision),
        only_if_poor=settings.only_poor_titles,
        quality=settings.quality,
        writer=settings.writer,
    )
