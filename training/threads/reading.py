"""Read threads from files, for training and for scoring."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gistline.pipelines.core.fold import (
    UNTIMED,
    Fact,
    Facts,
    Slot,
    Stamp,
    Thread,
    facts_of,
    fold,
    thread_of,
)
from gistline.pipelines.core.parsing import thread_events_of
from gistline.pipelines.sources.files import Files, read_records
from gistline.schemas.errors import BadRecordError, OtherEventError
from gistline.schemas.fields import repair
from gistline.schemas.parsing import BadComment, parse_object
from gistline.training.bad_lines import BadLines


@dataclass
class Notes:
    """What the input says of a thread, besides its events."""

    references: list[str] = field(default_factory=list)
    """Summaries that people wrote."""
    sides: dict[str, str] = field(default_factory=dict)
    points: dict[str, str] = field(default_factory=dict)
    """These two are by comment id."""


class StoredThread(NamedTuple):
    id: str
    thread: Thread
    notes: Notes


def read_threads(files: Files) -> list[StoredThread]:
    """Whole threads or events, folded as a backfill folds them. Bad lines are left out."""
    folds, notes = read_facts(files)
    threads = ((key, thread_of(facts)) for key, facts in folds.items())
    return [StoredThread(key, t, notes[key]) for key, t in threads if t.comments]


def read_facts(files: Files) -> tuple[dict[str, Facts], dict[str, Notes]]:
    """Each thread's fold, and its notes."""
    stated: dict[str, list[tuple[Slot, Fact]]] = defaultdict(list)
    notes: dict[str, Notes] = defaultdict(Notes)
    bad = BadLines()
    for position, record in enumerate(read_records(files, "threads")):
        is_noted = False
        try:
            for item in thread_events_of(record):
                if isinstance(item, BadComment):
                    bad.add(record.origin, str(item.error))
                    continue
                if not is_noted:
                    _note(parse_object(record.value or b""), notes[item.thread_id])
                    is_noted = True
                stated[item.thread_id] += facts_of(item, Stamp(UNTIMED, 0, position))
        except OtherEventError:
            continue
        except BadRecordError as error:
            bad.add(record.origin, str(error))
    bad.report()
    return {key: fold(facts) for key, facts in stated.items()}, notes


def _note(line: dict[str, Any], notes: Notes) -> None:
    """A line is a whole thread or one event."""
    notes.references = notes.references or _references(line)
    comments = line.get("comments")
    for comment in comments if isinstance(comments, list) else [line]:
        if isinstance(comment, dict):
            key = str(comment.get("comment_id", comment.get("id")))
            if comment.get("side") is not None:
                notes.sides[key] = str(comment["side"])
            point = comment.get("point") or comment.get("gists")
            point = point[0] if point and isinstance(point, list) else point
            if point and isinstance(point, str):
                notes.points[key] = repair(point)


def _references(line: dict[str, Any]) -> list[str]:
    found = line.get("references") or []
    texts = [found] if isinstance(found, str) else found
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise BadRecordError("references: expected a list of strings")
    return [repair(text) for text in texts if text.strip()]
