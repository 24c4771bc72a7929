"""Find the threads whose likes have settled."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from gistline.model_server.language import guess_language
from gistline.pipelines.fold import UNTIMED, Fact, Facts, Stamp, Thread, merge, thread_of
from gistline.pipelines.state.database import read_database, state_in
from gistline.pipelines.state.facts import FactStore
from gistline.training.refit.examples import Example, Harvest, Sources, digest, mark_of
from gistline.training.threads.reading import StoredThread, read_facts

_MIN_COMMENTS = 3
_THREADS_PER_FOLDER = 5_000
_COMMENTS_FOR_LANGUAGE = 50


def harvest_threads(
    sources: Sources, settle_seconds: float, languages: tuple[str, ...] | None
) -> Harvest:
    """The inputs are folded together, so a deletion in one holds for the others too."""
    settled_by = int((time.time() - settle_seconds) * 1e6)
    folds, notes = read_facts(sources.archives)
    for folder in sources.folders:
        for key, facts in _stored(folder, list(folds), settled_by):
            folds[key] = merge([folds.get(key, {}), facts])

    harvest = Harvest()
    for key, facts in folds.items():
        thread = thread_of(facts)
        if reason := _unfit(thread, settled_by, languages):
            harvest.left_out[reason] += 1
        else:
            began = min(fact.stamp.time for slot, fact in facts.items() if slot.kind == "text")
            harvest.examples.append(example_of(StoredThread(key, thread, notes[key]), began))
    return harvest


def example_of(stored: StoredThread, began: int = UNTIMED) -> Example:
    comments = [(c.text, c.likes, c.quotable) for c in stored.thread.comments]
    marks = frozenset({mark_of(" ".join(sorted(text for text, _, _ in comments)))})
    key = digest(stored.id, stored.thread.title, comments)
    return Example(digest(stored.id), key, marks, began, stored)


def _unfit(thread: Thread, settled_by: int, languages: tuple[str, ...] | None) -> str | None:
    comments = [comment for comment in thread.comments if comment.quotable]
    sample = " ".join(comment.text for comment in comments[:_COMMENTS_FOR_LANGUAGE])
    if thread.deleted:
        return "deleted"
    if (thread.time or 0) > settled_by:
        return "not settled"
    if len(comments) < _MIN_COMMENTS or not any(comment.likes > 0 for comment in comments):
        return "too few comments or no likes"
    if languages is not None and guess_language(sample) not in languages:
        return "another language"
    return None


def _stored(folder: Path, wanted: Iterable[str], settled_by: int) -> Iterator[tuple[str, Facts]]:
    """The newest settled threads, and the `wanted` ones."""
    with read_database(state_in(folder)) as db:
        query = "SELECT id FROM threads WHERE time <= ? ORDER BY time DESC LIMIT ?"
        settled = [key for (key,) in db.execute(query, (settled_by, _THREADS_PER_FOLDER))]
        for key in dict.fromkeys([*settled, *wanted]):
            db.execute("BEGIN")  # A stream may put the thread away between two reads.
            row = db.execute("SELECT time FROM threads WHERE id = ?", (key,)).fetchone()
            facts = FactStore(db, key).peek()
            db.rollback()
            if row:
                counts = (slot for slot in facts if slot.kind == "count")
                yield key, facts | {slot: Fact(Stamp(row[0]), facts[slot].value) for slot in counts}
