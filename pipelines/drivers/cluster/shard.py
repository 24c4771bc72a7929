"""One shard of a cluster's backfill: one machine's loop, over that shard's state."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import BaseModel

from gistline.pipelines.core.parsing import ParsedChunk
from gistline.pipelines.core.record import Kind
from gistline.pipelines.core.summarizing import SummaryPolicy
from gistline.pipelines.drivers.backfill import TASK_OF, prepare, work_off
from gistline.pipelines.drivers.processor import Processor
from gistline.pipelines.settings import Settings
from gistline.pipelines.storage.folder import SHARDS, Folder
from gistline.pipelines.storage.shards import open_shard
from gistline.pipelines.transforms.calling import ModelCaller
from gistline.pipelines.transforms.inference import handlers_for
from gistline.schemas.errors import GistlineError


@dataclass(frozen=True)
class BackfillPlan:
    """What all the workers of one backfill are told."""

    kind: Kind
    folder: Folder
    settings: Settings
    policy: SummaryPolicy
    shards: int
    run: int
    attempt: str
    redo: bool
    thread_names: dict[str, str]
    read_at: float


class Receipt(BaseModel):
    """What a shard tells the driver."""

    attempt: str
    error: str | None = None
    records: int = 0
    rows: Counter[str] = Counter()
    rejects: Counter[str] = Counter()
    skips: Counter[str] = Counter()
    ignored: Counter[str] = Counter()
    has_deletions: bool = False
    has_events: bool = False


def receipt_name(shard: int) -> str:
    return f"{SHARDS}/{shard}.json"


def backfill_shard(plan: BackfillPlan, shard: int, parts: Iterable[ParsedChunk]) -> None:
    """`parts` has all of the shard's records, in the order of the input."""
    try:
        receipt = _backfill(plan, shard, parts)
    except GistlineError as error:
        receipt = Receipt(attempt=plan.attempt, error=str(error))
    plan.folder.save(receipt_name(shard), receipt)


def _backfill(plan: BackfillPlan, shard: int, parts: Iterable[ParsedChunk]) -> Receipt:
    (handler,) = handlers_for(plan.settings, [TASK_OF[plan.kind]])
    model = ModelCaller(handler)
    with open_shard(plan.folder, shard) as writer:
        processor = Processor(writer, plan.settings, plan.policy)
        prepare(processor, model, plan.settings, redo=plan.redo)
        has_events = processor.start_backfill(str(plan.run)).stage != "reading"
        if not has_events:
            for part in parts:
                processor.ingest(part)
                has_events |= bool(part.issues or part.threads)
            processor.reach("read")
        work_off(processor, model, plan.settings, lambda _: None)
        processor.reach("done")
    return Receipt(
        attempt=plan.attempt,
        has_deletions=writer.has_deletions,
        has_events=has_events,
        **processor.counts.totals(),
    )
