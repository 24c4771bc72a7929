"""The cluster's backfill driver: it starts one bounded pipeline, and adds up the receipts."""

import logging
import uuid
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gistline.pipelines.backfill import TASK_OF, identity, outside
from gistline.pipelines.cluster.shard import Order, Receipt, receipt_name
from gistline.pipelines.lane import Lane
from gistline.pipelines.settings import Hints, Settings
from gistline.pipelines.shared.folder import SharedFolder
from gistline.pipelines.shared.storage import refuse_password
from gistline.pipelines.shared.upkeep import compact_shared
from gistline.pipelines.sources.locations import InputFile, find_files
from gistline.pipelines.sources.record import Kind
from gistline.pipelines.summarizing import Policy
from gistline.pipelines.tally import Tally, counted
from gistline.pipelines.transforms.inference import handlers_for
from gistline.pipelines.transforms.runners import beam_options, told_plainly
from gistline.pipelines.transforms.sharded import Backfill
from gistline.schemas.errors import GistlineError, UsageError

log = logging.getLogger(__name__)


def backfill_on_cluster(
    kind: Kind,
    inputs: Sequence[str | Path],
    settings: Settings,
    hints: Hints,
    folder: SharedFolder,
    *,
    redo: bool = False,
) -> Tally:
    """As on one machine, a rerun asks the model only for what has no row yet."""
    options = beam_options(settings.beam_arguments).for_backfill()
    if settings.keep_text:
        raise UsageError("--keep-text is for one machine. Give `gistline refit` the files instead.")
    for given in inputs:
        refuse_password(str(given), "An input's URI")
    files = [_for_workers(file) for file in outside(settings.out, find_files(inputs, hints))]
    policy, (handler,) = Policy.of(settings), handlers_for(settings, [TASK_OF[kind]])
    if settings.server:
        Lane(handler).await_model(settings.wait)
    marker = folder.claim("backfill", settings.shards)
    work = identity(files, kind, "redo" if redo else None, settings)
    marker.run += marker.unfinished != work
    folder.save(marker.model_copy(update={"unfinished": work}))

    attempt = uuid.uuid4().hex
    order = Order(kind, folder, settings, policy, marker.shards, marker.run, attempt, redo)
    sizes = counted(len(files), "file"), counted(marker.shards, "shard")
    log.info("Dividing %s among %s on %s.", *sizes, options.runner or "this machine")
    with told_plainly(options):
        pipeline = options.pipeline()
        _ = pipeline | Backfill(order, files)
        pipeline.run().wait_until_finish()
    receipts = [_receipt(order, shard) for shard in range(marker.shards)]
    if any(receipt.has_deletions for receipt in receipts):
        compact_shared(folder)
    folder.save(marker.model_copy(update={"unfinished": None}))

    tally = Tally()
    for receipt in receipts:
        tally.records += receipt.records
        for name in ("rows", "rejects", "skips"):
            getattr(tally, name).update(getattr(receipt, name))
    return tally


def _for_workers(file: InputFile) -> InputFile:
    if file.size is None:
        raise UsageError(f"{file.name} is a pipe, which a cluster's workers cannot read.")
    return file if file.system else replace(file, path=str(Path(file.path).absolute()))


def _receipt(order: Order, shard: int) -> Receipt:
    receipt = order.folder.load(receipt_name(shard), Receipt)
    if receipt is None or receipt.attempt != order.attempt:
        raise GistlineError(
            f"The runner says that it is done, but shard {shard} left no receipt in "
            f"{order.folder.storage}. Check that all workers see the same folder there."
        )
    if receipt.error:
        raise GistlineError(f"Shard {shard} failed: {receipt.error}")
    return receipt
