"""Bugzilla's JSON and XML. A bug's description is its first comment."""

import json
import re
import sqlite3
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

from gistline.pipelines.sources.formats.adapter import Adapter, Fields, at, listed
from gistline.schemas.errors import OtherEventError

HALF = "half of a bug"
"""The key of a draft that `BugJoiner` is to complete."""

_ATTACHMENT = re.compile(r"\ACreated (?:an )?attachment [^\n]*\n[^\n]*\n*")


def _bug(bug: Fields) -> Iterator[Fields]:
    draft = {
        "id": bug.get("id"),
        "title": bug["summary"],
        "project": bug.get("product"),
        "created_at": bug.get("creation_time"),
        "updated_at": bug.get("last_change_time"),
    }
    if "comments" in bug:
        yield draft | {"body": _description(bug["comments"])}
    else:
        yield draft | (
            {"body": _own_words(bug["description"])} if "description" in bug else {HALF: True}
        )


def _comments(reply: Fields) -> Iterator[Fields]:
    for key, bug in reply["bugs"].items():
        yield {"id": key, "body": _description(at(bug, "comments")), HALF: True}


def _description(comments: Any) -> Any:
    return _own_words(at(listed(comments)[0], "text")) if listed(comments) else None


def _own_words(text: Any) -> Any:
    return _ATTACHMENT.sub("", text) if isinstance(text, str) else text


def read_bug(bug: Element) -> Iterator[Fields]:
    if bug.get("error"):
        raise OtherEventError("bug that Bugzilla withheld")
    draft = {
        "id": bug.findtext("bug_id"),
        "title": bug.findtext("short_desc"),
        "project": bug.findtext("product"),
        "created_at": bug.findtext("creation_ts"),
        "updated_at": bug.findtext("delta_ts"),
    }
    yield draft | {"body": _own_words(bug.findtext("long_desc/thetext"))}


class BugJoiner:
    """The REST API gives bugs and their comments in separate replies. They meet here, on disk."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.execute(
            "CREATE TABLE halves (id TEXT, has_body, origin, draft, PRIMARY KEY (id, has_body))"
        )

    def add(self, origin: str, draft: Fields) -> None:
        row = str(draft["id"]), "body" in draft, origin, json.dumps(draft, default=str)
        self._db.execute("REPLACE INTO halves VALUES (?, ?, ?, ?)", row)

    def drafts(self) -> Iterator[tuple[str, Fields]]:
        """As they were added."""
        for origin, draft in self._db.execute("SELECT origin, draft FROM halves ORDER BY rowid"):
            yield origin, json.loads(draft)

    def joined(self) -> Iterator[tuple[str, Fields]]:
        """A bug whose comments never came has no `body`."""
        query = """SELECT min(origin), '[' || group_concat(draft) || ']'
            FROM halves GROUP BY id ORDER BY min(rowid)"""
        for origin, drafts in self._db.execute(query):
            pairs = [pair for draft in json.loads(drafts) for pair in draft.items()]
            yield origin, dict(pairs) | {name: value for name, value in pairs if value is not None}

    def close(self) -> None:
        self._db.close()


BUG = Adapter(lambda f: "summary" in f and ("last_change_time" in f or "creation_time" in f), _bug)
COMMENTS = Adapter(lambda f: isinstance(f.get("bugs"), dict), _comments)
