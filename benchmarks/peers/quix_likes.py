"""Likes per thread by Quix Streams, at least once: BROKERS TOPIC EVENTS OUT [--count-repeats].

Like Gistline it remembers each like's id, so that a repeat counts once, unless told not to.
"""

import sys
import time
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from quixstreams import Application
from quixstreams.sinks import BatchingSink

brokers, topic, events, out, *counts_repeats = sys.argv[1:]
tables = Path(out, "summaries")
tables.mkdir(parents=True)


class Totals(BatchingSink):  # type: ignore[misc]
    def write(self, batch: Any) -> None:
        newest = {item.key: item.value for item in batch}
        pq.write_table(pa.Table.from_pylist([*newest.values()]), tables / f"{time.time()}.parquet")


def add(event: dict[str, Any], state: Any) -> dict[str, Any]:
    total = state.get("total", 0)
    if event["type"] == "like" and (counts_repeats or not state.exists(event["event_id"])):
        if not counts_repeats:
            state.set(event["event_id"], 1)
        state.set("total", total := total + event["delta"])
    return {"thread_id": event["thread_id"], "total_likes": total}


app = Application(
    brokers,
    consumer_group=Path(out).name,
    auto_offset_reset="earliest",
    state_dir=f"{out}/state",
    loglevel="ERROR",
)
app.dataframe(app.topic(topic)).apply(add, stateful=True).sink(Totals())
app.run(count=int(events), collect=False)
