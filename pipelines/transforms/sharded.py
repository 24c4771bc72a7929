"""The cluster's backfill: read each file, group by shard, and work each shard off.

It has no tagged output, since Dask's runner mixes those up silently, and no state or timer.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import apache_beam as beam

from gistline.pipelines.cluster.pieces import HALVES, in_order, join_halves, read_file
from gistline.pipelines.cluster.shard import Order, backfill_shard
from gistline.pipelines.sources.locations import InputFile


class Backfill(beam.PTransform):
    def __init__(self, order: Order, files: Sequence[InputFile]) -> None:
        super().__init__()
        self._order = order
        self._files = files

    def expand(self, begin: Any) -> Any:
        order, keyed = self._order, tuple[int, Any]
        # Dask groups into as many partitions as it started with, so there is one for each shard.
        slots = begin | beam.Create(range(max(len(self._files), order.shards)))
        read = slots | "Read" >> beam.FlatMap(_read, order, self._files).with_output_types(keyed)
        joined = (
            read
            | "Halves" >> beam.Filter(_is_half)
            | "Meet" >> beam.GroupByKey()
            | "Join" >> beam.FlatMap(_join, order).with_output_types(keyed)
        )
        return (
            (read | "Wholes" >> beam.Filter(_is_whole), joined)
            | beam.Flatten()
            | "By shard" >> beam.GroupByKey()
            | "Work off" >> beam.Map(_work_off, order)
        )


def _read(slot: int, order: Order, files: Sequence[InputFile]) -> Iterator[Any]:
    if slot < order.shards:
        yield slot, None  # A shard with no new record may have work left.
    if slot < len(files):
        yield from read_file(order, slot, files[slot])


def _is_half(item: Any) -> bool:
    return bool(item[0] == HALVES)


def _is_whole(item: Any) -> bool:
    return not _is_half(item)


def _join(group: tuple[int, Iterable[Any]], order: Order) -> Iterator[Any]:
    return join_halves(order, group[1])


def _work_off(group: tuple[int, Iterable[Any]], order: Order) -> None:
    backfill_shard(order, group[0], in_order(filter(None, group[1])))
