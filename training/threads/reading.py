"""Read threads from files, for training and for scoring."""

from collections import defaultdict
from typing import NamedTuple

from pipelines.fold import UNTIMED, Fact, Facts, Slot, Stamp, Thread, facts_of, fold, thread_of
from pipelines.parsing import thread_events_of
from pipelines.sources.files import Files, read_records
from schemas.errors import BadRecordError, OtherEventError
from schemas.fields import repair
from schemas.parsing import BadComment, parse_object
from training.bad_lines import BadLines


class StoredThread(NamedTuple):
    id: str
    thread: Thread
    references: list[str]
    """Summaries that people wrote."""


def read_threads(files: Files) -> list[StoredThread]:
    """Whole threads or events, folded as a backfill folds them. Bad lines are left out."""
    folds, references = read_facts(files)
    threads = ((key, thread_of(facts)) for key, facts in folds.items())
    return [StoredThread(key, t, references[key]) for key, t in threads if t.comments]


def read_facts(files: Files) -> tuple[dict[str, Facts], dict[str, list[str]]]:
    """Each thread's fold, and its references."""
    stated: dict[str, list[tuple[Slot, Fact]]] = defaultdict(list)
    references: dict[str, list[str]] = {}
    bad = BadLines()
    for position, record in enumerate(read_records(files, "threads")):
        try:
            for item in thread_events_of(record):
                if isinstance(item, BadComment):
                    bad.add(record.origin, item.reason)
                    continue
                if item.thread_id not in stated:
                    references[item.thread_id] = _references(record.value or b"")
                stated[item.thread_id] += facts_of(item, Stamp(UNTIMED, 0, position))
        except OtherEventError:
            continue
        except BadRecordError as error:
            bad.add(record.origin, str(error))
    bad.report()
    return {key: fold(facts) for key, facts in stated.items()}, references


def _references(line: bytes) -> list[str]:
    found = parse_object(line).get("references") or []
    texts = [found] if isinstance(found, str) else found
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise BadRecordError("references: expected a list of strings")
    return [repair(text) for text in texts if text.strip()]
