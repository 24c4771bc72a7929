"""Open the state database, and keep its small tables: offsets, runs and known rejects."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pipelines.sources.record import Offsets
from schemas.errors import refuse_newer_format
from schemas.rows import RejectRow

FORMAT_VERSION = 1

_SCHEMA = f"""
BEGIN;
CREATE TABLE offsets (
    topic TEXT, partition INTEGER, next INTEGER NOT NULL, PRIMARY KEY (topic, partition)
);
CREATE TABLE staged_files (name TEXT PRIMARY KEY, table_name TEXT NOT NULL);
CREATE TABLE backfills (run INTEGER PRIMARY KEY);
CREATE TABLE file_rejects (hash BLOB PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE issues (
    id TEXT PRIMARY KEY,
    time INTEGER NOT NULL,      -- of the newest version seen
    revision INTEGER NOT NULL,  -- given to that version
    content_hash TEXT,          -- of that version
    deleted INTEGER NOT NULL,
    current_row TEXT
);
CREATE TABLE issue_queue (      -- versions that wait for the model
    place INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL,
    revision INTEGER NOT NULL,
    version TEXT NOT NULL
);
CREATE INDEX issue_queue_by_id ON issue_queue (id);

CREATE TABLE threads (
    id TEXT PRIMARY KEY,
    due_at REAL,                -- wall clock; null while the current row is up to date
    summarized_at REAL NOT NULL DEFAULT 0,
    memo TEXT
);
CREATE INDEX threads_by_due_time ON threads (due_at) WHERE due_at IS NOT NULL;
CREATE TABLE facts (
    thread_id TEXT, kind TEXT, comment_id TEXT, event_id TEXT, fact TEXT NOT NULL,
    PRIMARY KEY (thread_id, kind, comment_id, event_id)
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@contextmanager
def open_database(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection that begins no transaction by itself."""
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        refuse_newer_format(path, version, FORMAT_VERSION)
        for setting in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"):
            db.executescript(f"PRAGMA {setting}")
        if version == 0:
            db.executescript(_SCHEMA)
        yield db


def load_offsets(db: sqlite3.Connection) -> Offsets:
    return {
        (topic, number): offset for topic, number, offset in db.execute("SELECT * FROM offsets")
    }


def save_offsets(db: sqlite3.Connection, offsets: Offsets) -> None:
    rows = [(*partition, offset) for partition, offset in offsets.items()]
    db.executemany("INSERT OR REPLACE INTO offsets VALUES (?, ?, ?)", rows)


def start_backfill(db: sqlite3.Connection) -> int:
    """Number a new backfill, from 1."""
    return db.execute("INSERT INTO backfills DEFAULT VALUES").lastrowid or 0


def is_new_reject(db: sqlite3.Connection, row: RejectRow) -> bool:
    """Remember a reject, so that reading the same file again does not write it twice."""
    digest = hashlib.sha256(row.model_dump_json(exclude={"processed_at"}).encode()).digest()[:16]
    return db.execute("INSERT OR IGNORE INTO file_rejects VALUES (?)", (digest,)).rowcount == 1
