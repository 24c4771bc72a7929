"""Rows that are committed, and that the output topic has not yet confirmed."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from gistline.schemas.rows import ROWS, Row, SummaryRow, TitleRow

_MESSAGES_PER_SEND = 500


class OutboxRow(NamedTuple):
    place: int
    table: str
    key: str
    row: str
    """As JSON."""


class Outbox:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, rows: Iterable[Row]) -> None:
        for row in rows:
            if isinstance(row, TitleRow | SummaryRow):
                key = row.issue_id if isinstance(row, TitleRow) else row.thread_id
                query = "INSERT INTO outbox VALUES (NULL, ?, ?, ?)"
                self._db.execute(query, (row.table, key, row.model_dump_json()))

    def waiting(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM outbox").fetchone()[0])

    def oldest(self) -> list[OutboxRow]:
        rows = self._db.execute("SELECT * FROM outbox ORDER BY place LIMIT ?", [_MESSAGES_PER_SEND])
        return [OutboxRow(*row) for row in rows]

    def confirm(self, last_place: int) -> None:
        self._db.execute("DELETE FROM outbox WHERE place <= ?", (last_place,))

    def upgrade(self) -> None:
        """Give the rows of an older format the columns that they lack."""

        def upgraded(table: str, row: str) -> str:
            return ROWS[table].model_validate_json(row).model_dump_json()

        self._db.create_function("upgraded", 2, upgraded)
        self._db.execute("UPDATE outbox SET row = upgraded(table_name, row)")

    def drop_purged(self, last_erasure: int) -> None:
        """Drop the rows from before a deletion. The row after it was added with it."""
        self._db.execute(
            """DELETE FROM outbox WHERE place IN (
                SELECT o.place FROM outbox o JOIN erasures e ON e.id = o.key
                WHERE e.place <= ? AND (e.kind = 'issues') = (o.table_name = 'titles')
                    AND json_extract(o.row, '$.revision') < e.clean_from)""",
            (last_erasure,),
        )
