"""Debezium's change events."""

import json

import pytest

from gistline.pipelines.core.fold import thread_of
from gistline.pipelines.core.parsing import Chunk, parse_chunk
from gistline.pipelines.core.record import Record
from gistline.schemas.fields import UNCHANGED
from gistline.schemas.mapping import FieldMapping
from tests.pipelines.core.desk import Desk
from tests.support import BODY, BUSES, SHOPS

MARCH = 1_772_442_900_000
SCHEMA = {"type": "struct", "fields": []}


def wrapped(op, row):
    rows = {"before": row, "after": None} if op == "d" else {"before": None, "after": row}
    return rows | {"op": op, "source": {"table": "x", "ts_ms": MARCH}, "ts_ms": MARCH + 5}


def flat(op, row):
    return row | {"__deleted": str(op == "d").lower()}


FORMS = {
    "wrapped": wrapped,
    "wrapped, with a schema": lambda *change: {"schema": SCHEMA, "payload": wrapped(*change)},
    "flattened": flat,
    "flattened, with its operation": lambda op, row: row | {"__op": op, "__source_ts_ms": MARCH},
    "flattened, with a schema": lambda *change: {"schema": SCHEMA, "payload": flat(*change)},
}


def parsed(kind, *messages, rules=()):
    """A message is a value, or a key and a value."""

    def encoded(value):
        return value if isinstance(value, bytes | None) else json.dumps(value).encode()

    pairs = (own if isinstance(own, tuple) else (None, own) for own in messages)
    records = [Record(kind, "", encoded(v), n, None, encoded(k)) for n, (k, v) in enumerate(pairs)]
    return parse_chunk(Chunk(0, records, mapping=FieldMapping(rules)))


def comments(chunk):
    assert chunk.rejects == []
    return [(c.id, c.text, c.likes) for c in thread_of(chunk.threads["t"]).comments]


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_an_issue_is_made_and_deleted(form):
    row = {"id": 1, "description": BODY, "deleted": 0, "created_at": MARCH * 1000 + 7}
    made, gone = parsed("issues", form("c", row), form("d", {"id": 1, "description": None})).issues
    assert (made.issue.body, made.issue.deleted, made.time) == (BODY, False, MARCH * 1000 + 7)
    assert (gone.issue.id, gone.issue.deleted) == ("1", True)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("texts", [(BUSES, SHOPS), (SHOPS, BUSES)])
def test_a_comments_changes_hold_in_their_order(form, texts):
    row = {"id": 1, "article_id": "t", "body": texts[0], "like_count": 9, "created_at": MARCH}
    changes = [
        ("r", row),
        ("c", row | {"id": 2}),
        ("u", row | {"body": texts[1]}),
        ("u", row | {"body": UNCHANGED, "like_count": 4}),
        ("d", row | {"id": 2, "body": None}),
    ]
    assert comments(parsed("threads", *(form(*own) for own in changes))) == [("1", texts[1], 4)]


@pytest.mark.parametrize("rules", [["id=after.nr", "body=after.words"], ["id=nr", "body=words"]])
def test_a_rule_may_name_the_envelope_or_not(rules):
    changes = wrapped("c", {"nr": 1, "words": BODY}), wrapped("d", {"nr": 1}), ({"nr": 2}, None)
    found = [(v.issue.id, v.issue.deleted) for v in parsed("issues", *changes, rules=rules).issues]
    assert found == [("1", False), ("1", True), ("2", True)]


@pytest.mark.parametrize(
    "key",
    [
        b"7",
        b'"7"',
        {"id": 7},
        {"schema": SCHEMA, "payload": {"id": 7}},
        b"Struct{id=7}",
        {"schema": {}, "payload": 7},
    ],
)
def test_a_tombstone_deletes_the_issue_of_its_key(key):
    (version,) = parsed("issues", (key, None)).issues
    assert (version.issue.id, version.issue.deleted) == ("7", True)


def test_a_tombstone_deletes_only_what_its_key_names_in_full():
    row = {"thread_id": "t", "comment_id": 1, "text": BUSES}
    ids = {"thread_id": "t", "comment_id": 1}
    others = [{"thread_id": "t"}, {"id": 1}, ids | {"user_id": 5}]
    assert comments(parsed("threads", (ids, row), *((key, None) for key in others))) != []
    assert comments(parsed("threads", (ids, row), (ids, None))) == []
    assert "id: missing" in parsed("issues", ({"project_id": 7}, None)).rejects[0].row.reason


@pytest.mark.parametrize("blank", [None, "", 0])
def test_a_deletion_without_its_thread_says_what_to_set(blank):
    (rejection,) = parsed(
        "threads", wrapped("d", {"id": 1, "thread_id": blank, "text": ""})
    ).rejects
    assert "thread_id: missing" in rejection.row.reason
    assert "REPLICA IDENTITY FULL" in rejection.row.reason


def test_a_row_of_a_table_of_likes_counts_until_it_is_deleted():
    comment = {"type": "comment", "thread_id": "t", "comment_id": 1, "text": BUSES}
    likes = [{"id": n, "thread_id": "t", "comment_id": 1} for n in (1, 2)]
    changes = comment, *(wrapped("c", like) for like in likes), wrapped("d", likes[0])
    rules = ["types.like=*", "like.event_id=id"]
    assert comments(parsed("threads", *changes, rules=rules)) == [("1", BUSES, 1)]
    assert len(parsed("threads", *changes).rejects) == 3


def test_a_moderators_column_hides_a_comment_and_shows_it_again():
    row = {"id": 1, "thread_id": "t", "text": BUSES, "status": "approved"}
    held = wrapped("c", row), wrapped("u", row | {"status": "pending"})
    assert comments(parsed("threads", *held)) == []
    approved = wrapped("u", row | {"text": UNCHANGED})
    assert comments(parsed("threads", held[1], approved)) == [("1", BUSES, 0)]
    emptied = wrapped("u", row | {"text": None, "deleted_at": MARCH})
    assert comments(parsed("threads", held[0], emptied)) == []
    assert comments(parsed("threads", *held, rules=["hidden=-"])) == [("1", BUSES, 0)]


def test_issues_that_are_numbered_by_project_stay_apart():
    rows = ({"project": name, "number": 1, "name": 5, "body": BODY} for name in "ab")
    found = parsed("issues", *(wrapped("c", row) for row in rows)).issues
    assert [version.issue.id for version in found] == ["a#1", "b#1"]


def test_a_flag_that_cannot_be_read_deletes_nothing():
    chunk = parsed("issues", {"id": 1, "body": BODY, "__deleted": "perhaps"}, wrapped("t", None))
    assert chunk.issues == []
    assert [own.row.reason.partition(":")[0] for own in chunk.rejects] == ["__deleted", "op"]


@pytest.mark.parametrize("is_answered_between", [True, False])
def test_an_unchanged_body_keeps_its_title(is_answered_between):
    desk, row = Desk(), {"id": 1, "title": "help", "body": BODY}
    later = row | {"body": UNCHANGED, "title": "Images in tables are missing from a PDF export"}
    for version in parsed("issues", row, row | {"body": UNCHANGED}, later).issues:
        desk.admit(version, newest_only=True)
        if is_answered_between:
            desk.work(1)
    desk.work(1)
    last = desk.rows[-1]
    assert (last.title, last.original_title, last.title_problems) == (BODY, later["title"], [])
    assert (len(desk.rows), desk.calls) == (1 + is_answered_between, 1)
