"""A thread under a runner that may go back to a checkpoint, and keeps its state as one value."""

from collections.abc import Sequence
from dataclasses import dataclass

from gistline.pipelines.core.arrival import Arrival
from gistline.pipelines.core.effects import Deletion, Effect
from gistline.pipelines.core.fold import merge
from gistline.pipelines.core.memory import ThreadImage
from gistline.pipelines.core.summarizing import Memo, SummaryJob
from gistline.pipelines.core.thread_rules import ThreadRules
from gistline.schemas.rows import RejectRow, SummaryRow


@dataclass
class CheckpointedThread:
    """Its revisions follow from the events read, and not from how many rows it has written.

    A job that goes back to a checkpoint thus never gives an old row's revision to another state
    of the thread, and its last row outranks all that were written before the failure.
    """

    rules: ThreadRules
    image: ThreadImage

    def on_arrivals(self, arrivals: Sequence[Arrival], now: float) -> list[Effect]:
        """Returns only what cannot wait: deletions, and rows without withdrawn text."""
        image, effects = self.image, []
        if image.policy != self.rules.policy.fingerprint:
            image.policy = self.rules.policy.fingerprint
            effects += self.rules.on_new_policy(image.state, now)
        if arrivals:
            for arrival in arrivals:
                image.progress = image.progress.plus(arrival.progress)
            facts, first = merge(a.facts for a in arrivals), min(a.at for a in arrivals)
            effects += self.rules.on_facts(image.state, facts, first, recheck=True)
        return self._ranked(effects)

    def on_timer(self, now: float) -> list[Effect]:
        header = self.image.state.header
        if header.due_at is None or header.due_at > now:
            return []
        header.row_hash = None  # The row before may not have outlived a failure.
        return self._ranked(self.rules.on_due(self.image.state, now, exact=False))

    def jobs(self, now: float, time_slice: float) -> list[SummaryJob]:
        """One, if the model is due."""
        ask_at = self.image.state.header.ask_at
        return [self.rules.job(self.image.state, time_slice)] if ask_at and ask_at <= now else []

    def on_reply(
        self, job: SummaryJob, result: Memo | RejectRow | None, now: float
    ) -> list[Effect]:
        self.image.state.header.row_hash = None
        return self._ranked(self.rules.on_reply(self.image.state, job, result, now, now))

    def _ranked(self, effects: list[Effect]) -> list[Effect]:
        progress, is_final = self.image.progress, self.image.state.header.wake_at is None
        revision = progress.newest + 2 * progress.facts
        for place, effect in enumerate(effects):
            if isinstance(effect, SummaryRow):
                effects[place] = effect.model_copy(update={"revision": revision + is_final})
            elif isinstance(effect, Deletion):
                effects[place] = effect._replace(clean_from=revision)
        return effects
