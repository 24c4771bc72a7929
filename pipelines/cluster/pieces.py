"""Read one file of a cluster's backfill, and divide what it says among the shards."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

from gistline.pipelines.backfill import in_parts
from gistline.pipelines.cluster.shard import Order
from gistline.pipelines.fold import as_rows, from_rows, merge
from gistline.pipelines.parsing import RECORDS_PER_CHUNK, Chunk, ParsedChunk, parse_chunk
from gistline.pipelines.shared.folder import shard_of
from gistline.pipelines.sources.files import Reader
from gistline.pipelines.sources.formats.bugzilla import Halves
from gistline.pipelines.sources.formats.converting import joined_bugs
from gistline.pipelines.sources.locations import InputFile
from gistline.pipelines.sources.record import Record
from gistline.pipelines.transforms.ingest import Parsed

HALVES = -1
"""In place of a shard: half of a bug, whose other half may be in any file."""

_POSITIONS_PER_FILE = 2**36
_AFTER_ALL_FILES = 2**26
_PIECES_PER_COMMIT = 64


class Piece(NamedTuple):
    """One shard's part of a chunk."""

    position: int
    records: int
    chunk: ParsedChunk
    threads: dict[str, list[Any]]


def read_file(order: Order, number: int, file: InputFile) -> Iterator[tuple[int, Any]]:
    with closing(Halves()) as halves:
        yield from _pieces(order, number, Reader([file], order.kind).apart(halves))
        for place, half in enumerate(halves.drafts()):
            yield HALVES, ((number, place), half)


def join_halves(order: Order, found: Iterable[Any]) -> Iterator[tuple[int, Piece]]:
    with closing(Halves()) as halves:
        for _, half in sorted(found, key=lambda item: item[0]):
            halves.add(*half)
        yield from _pieces(order, _AFTER_ALL_FILES, joined_bugs(halves))


def in_order(pieces: Iterable[Piece]) -> Iterator[Parsed]:
    """A shard's pieces, as a one-machine backfill would have read them."""
    distinct = {piece.position: piece for piece in pieces}  # A runner may deliver one twice.
    ordered = [distinct[position] for position in sorted(distinct)]
    for start in range(0, len(ordered), _PIECES_PER_COMMIT):
        group, folds = ordered[start : start + _PIECES_PER_COMMIT], defaultdict(list)
        for piece in group:
            for key, rows in piece.threads.items():
                folds[key].append(from_rows(rows))
        threads = {key: merge(own) for key, own in folds.items()}
        yield Parsed(sum(p.records for p in group), [p.chunk for p in group], threads)


def _pieces(order: Order, number: int, records: Iterable[Record]) -> Iterator[tuple[int, Piece]]:
    first = number * _POSITIONS_PER_FILE
    placed = (record._replace(position=at) for at, record in enumerate(records, first))
    for part in in_parts(placed, RECORDS_PER_CHUNK):
        yield from _divided(Chunk(part[0].position, part, order.run), order.shards).items()


def _divided(chunk: Chunk, shards: int) -> dict[int, Piece]:
    at, parsed = chunk.index, parse_chunk(chunk)
    pieces: dict[int, Piece] = defaultdict(lambda: Piece(at, 0, ParsedChunk(at), {}))
    counts = Piece(at, len(chunk.records), ParsedChunk(at, skips=parsed.skips), {})
    pieces[shard_of(chunk.records[0].origin, shards)] = counts
    for version in parsed.issues:
        pieces[shard_of(version.issue.id, shards)].chunk.issues.append(version)
    for key, facts in parsed.threads.items():
        pieces[shard_of(key, shards)].threads[key] = as_rows(facts)
    for rejection in parsed.rejects:
        about = rejection.subjects[0].id if rejection.subjects else rejection.row.origin
        pieces[shard_of(about, shards)].chunk.rejects.append(rejection)
    return pieces
