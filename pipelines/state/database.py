"""Open the state database, and keep its small tables: offsets, runs and known rejects."""

import hashlib
import sqlite3
from pathlib import Path

from pipelines.sources.record import Offsets
from schemas.errors import GistlineError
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


def open_database(path: Path) -> sqlite3.Connection:
    """A connection that begins no transaction by itself."""
    db = sqlite3.connect(path, isolation_level=None)
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        db.close()
        raise GistlineError(
            f"{path} has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade Gistline."
        )
    db.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON")
    if version == 0:
        db.executescript(_SCHEMA)
    return db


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
