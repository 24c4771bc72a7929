"""A key's state as one value, for Beam's keyed state and a cluster's quiet threads.

These are JSON and not pickles, so that a later release can read a savepoint.
"""

import json
import zlib
from contextlib import closing
from dataclasses import astuple, replace

from gistline.pipelines.core.arrival import Arrival
from gistline.pipelines.core.fold import as_rows, from_rows
from gistline.pipelines.core.memory import MemoryIssue, MemoryThread, ThreadImage
from gistline.pipelines.core.parsing import Progress
from gistline.pipelines.core.state import IssueHeader, ThreadHeader
from gistline.pipelines.core.summarizing import Memo
from gistline.pipelines.storage.state.database import memory_database
from gistline.pipelines.storage.state.issues import decode_version, encode_version
from gistline.pipelines.storage.state.threads import ThreadStore
from gistline.schemas.errors import refuse_newer_format
from gistline.schemas.tables import FORMAT_VERSION


def encode_issue(issue_id: str, state: MemoryIssue) -> str:
    waiting = [[n, encode_version(version), at] for n, (version, at) in state.waiting.items()]
    return json.dumps([issue_id, *astuple(state.header), *waiting])


def decode_issue(stored: str | None) -> MemoryIssue:
    if not stored:
        return MemoryIssue()
    _, time, revision, content_hash, deleted, current_row, *waiting = json.loads(stored)
    header = IssueHeader(time, revision, content_hash, bool(deleted), current_row)
    return MemoryIssue(header, {n: (decode_version(version), at) for n, version, at in waiting})


def encode_arrival(arrival: Arrival) -> bytes:
    return json.dumps([as_rows(arrival.facts), arrival.progress, arrival.at]).encode()


def decode_arrival(stored: bytes) -> Arrival:
    rows, progress, at = json.loads(stored)
    return Arrival(from_rows(rows), Progress(*progress), at)


def encode_thread(image: ThreadImage) -> bytes:
    state, memo = image.state, image.state.memo()
    content = {
        "format_version": FORMAT_VERSION,
        "id": state.id,
        "policy": image.policy,
        "header": astuple(replace(state.header, row_hash=None)),  # The runner may lose that row.
        "facts": as_rows(state.facts()),
        "deltas": state.deltas,
        "totals": state.all_totals(),
        "memo": memo and memo.model_dump(),
    }
    return zlib.compress(f"{json.dumps(image.progress)}\n{json.dumps(content)}".encode(), 1)


def decode_thread(stored: bytes) -> ThreadImage:
    head, _, body = zlib.decompress(stored).partition(b"\n")
    progress = Progress(*json.loads(head))
    if body.startswith(b"SQLite"):
        return _from_format_1(body, progress)
    content = json.loads(body)
    refuse_newer_format("The job's state", content["format_version"], FORMAT_VERSION)
    header, memo = ThreadHeader(*content["header"]), content["memo"]
    state = MemoryThread(content["id"], header, from_rows(content["facts"]), content["totals"])
    state.deltas.update(content["deltas"])
    state.remember(memo and Memo.model_validate(memo))
    return ThreadImage(state, progress, content["policy"])


def _from_format_1(pages: bytes, progress: Progress) -> ThreadImage:
    """It is a whole database that holds the one thread."""
    with closing(memory_database(pages)) as db:
        store = ThreadStore(db)
        (thread_id,) = store.newest(settled_by=None, limit=1)
        store.put_away(thread_id)
        return ThreadImage(store.unpacked(thread_id), progress, store.last_policy())
