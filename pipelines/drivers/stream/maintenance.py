"""A stream's work beside making rows: compaction, the mirrored offsets and the output topic."""

import time
from concurrent.futures import Future
from functools import partial

from gistline.pipelines.core.freshness import Timing
from gistline.pipelines.core.record import Offsets
from gistline.pipelines.drivers.machine import Machine
from gistline.pipelines.drivers.stream.background import Background
from gistline.pipelines.drivers.stream.outlets import Mirror, OutputTopic
from gistline.pipelines.monitoring.monitor import Monitor
from gistline.pipelines.monitoring.status import Part
from gistline.pipelines.settings import Brokers, Outlets
from gistline.pipelines.storage.commit import Staged
from gistline.pipelines.storage.compaction import Compaction
from gistline.pipelines.storage.state.outbox import Outbox
from gistline.schemas.errors import GistlineError

_SECONDS_BETWEEN_COMPACTIONS = 2.0
_SECONDS_BETWEEN_MIRRORS = 2.0
_SECONDS_BETWEEN_RENEWALS = 600.0  # Kafka forgets the offsets of a group that stays silent.


class Maintenance:
    """None of their failures stops the rows: each is logged, shown and tried again."""

    def __init__(
        self,
        machine: Machine,
        monitor: Monitor,
        background: Background,
        brokers: Brokers,
        outlets: Outlets,
        timing: Timing,
    ) -> None:
        self._writer, self._processor = machine.writer, machine.processor
        self._monitor = monitor
        self._background = background
        self._purge_after = timing.purge_after
        self._mirror = Mirror(brokers, outlets.group) if outlets.group else None
        self._mirrored: Offsets = {}
        self._output = OutputTopic(brokers, outlets.topic) if outlets.topic else None
        self._started_at: dict[Part, float] = {}
        if self._output:
            self._processor.outbox = Outbox(self._writer.db)

    def start(self, offsets: Offsets) -> None:
        """Start those that are due. `offsets` are the committed ones."""
        if self._take_turn("upkeep", _SECONDS_BETWEEN_COMPACTIONS):
            deleted_by = time.time() - self._purge_after
            if compaction := Compaction.due(self._writer, deleted_by=deleted_by):
                self._background.start(
                    "upkeep", compaction.rewrite, partial(self._on_rewritten, compaction)
                )
        has_moved = offsets != self._mirrored
        pause = _SECONDS_BETWEEN_MIRRORS if has_moved else _SECONDS_BETWEEN_RENEWALS
        if offsets and self._take_turn("group", pause):
            self._start_mirror(offsets)
        outbox = self._processor.outbox
        if self._output and outbox and self._take_turn("output", 0) and (rows := outbox.oldest()):
            then = partial(self._on_published, outbox, rows[-1].place)
            self._background.start("output", partial(self._output.send, rows), then)

    def are_done(self) -> bool:
        """Whether the rows have all been published, and no file is being rewritten."""
        outbox = self._processor.outbox
        return "upkeep" not in self._background.running and not (outbox and outbox.waiting())

    def finish(self, offsets: Offsets, seconds: float) -> None:
        """Spend a little time on mirroring the last offsets."""
        give_up = time.monotonic() + seconds
        while self._mirror and offsets != self._mirrored and time.monotonic() < give_up:
            if self._monitor.is_failing("group") or self._monitor.is_failing("disk"):
                return
            if "group" not in self._background.running:
                self._start_mirror(offsets)
            self._background.wait(0.1)
            self._background.collect(only="group")

    def close(self) -> None:
        for name, outlet in (("group", self._mirror), ("output", self._output)):
            if outlet and name not in self._background.running:
                outlet.close()

    def _take_turn(self, part: Part, pause: float) -> bool:
        now = time.monotonic()
        is_soon = part in self._started_at and now - self._started_at[part] < pause
        if is_soon or part in self._background.running or not self._monitor.may_try(part):
            return False
        self._started_at[part] = now
        return True

    def _start_mirror(self, offsets: Offsets) -> None:
        if self._mirror:
            then = partial(self._on_mirrored, offsets)
            self._background.start("group", partial(self._mirror.send, offsets), then)

    def _on_mirrored(self, offsets: Offsets, outcome: Future[None]) -> None:
        if self._has_worked("group", outcome):
            self._mirrored = offsets

    def _on_published(self, outbox: Outbox, last_place: int, outcome: Future[None]) -> None:
        if self._has_worked("output", outcome):
            with self._writer.commit():
                outbox.confirm(last_place)

    def _on_rewritten(self, compaction: Compaction, outcome: Future[list[Staged]]) -> None:
        try:
            compaction.finish(outcome.result())
        except GistlineError as error:
            compaction.give_up(error)
            self._monitor.failed("upkeep", error)
        else:
            self._monitor.succeeded("upkeep")

    def _has_worked(self, part: Part, outcome: Future[None]) -> bool:
        try:
            outcome.result()
        except GistlineError as error:
            self._monitor.failed(part, error)
            return False
        self._monitor.succeeded(part)
        return True
