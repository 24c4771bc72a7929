"""A key's state in memory, for a runner that stores it as one value or keeps none."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain

from gistline.pipelines.core.fold import Fact, Facts, Slot, SlotKind, Stamp
from gistline.pipelines.core.parsing import IssueVersion, Progress
from gistline.pipelines.core.state import IssueHeader, ThreadHeader
from gistline.pipelines.core.summarizing import Memo


@dataclass
class MemoryIssue:
    header: IssueHeader = field(default_factory=IssueHeader)
    waiting: dict[int, tuple[IssueVersion, float]] = field(default_factory=dict)
    """Each version and when it came, by revision."""

    def add_waiting(self, version: IssueVersion, revision: int, now: float) -> None:
        self.waiting[revision] = version, now

    def drop_waiting(self, revision: int | None = None) -> int:
        dropped = [own for own in self.waiting if revision in (None, own)]
        for own in dropped:
            del self.waiting[own]
        return len(dropped)

    def has_waiting(self) -> bool:
        return bool(self.waiting)


class MemoryThread:
    def __init__(
        self,
        thread_id: str,
        header: ThreadHeader | None = None,
        facts: Facts | None = None,
        totals: Iterable[tuple[str, int, bool]] = (),
    ) -> None:
        self.id = thread_id
        self.header = header or ThreadHeader()
        self._comments: dict[str, Facts] = defaultdict(dict)
        self._totals = Counter[str]()
        self._live: set[str] = set()
        self._memo: Memo | None = None
        for slot, fact in (facts or {}).items():
            self.put(slot, fact)
        for comment_id, likes, is_live in totals:
            self.set_total(comment_id, likes)
            self.set_live(comment_id, is_live)

    def get(self, slot: Slot) -> Fact | None:
        return self._comments[slot.comment_id].get(slot)

    def put(self, slot: Slot, fact: Fact | None) -> None:
        if fact:
            self._comments[slot.comment_id][slot] = fact
        else:
            self._comments[slot.comment_id].pop(slot, None)

    def put_if_empty(self, slot: Slot, fact: Fact) -> Fact | None:
        if not (old := self.get(slot)):
            self.put(slot, fact)
        return old

    def facts(self, kind: SlotKind | None = None) -> Facts:
        every = chain.from_iterable(facts.items() for facts in self._comments.values())
        return {slot: fact for slot, fact in every if kind in (None, slot.kind)}

    def newest(self) -> int:
        return max(fact.stamp.time for fact in self.facts().values())

    def deltas_after(self, comment_id: str, stamp: Stamp) -> int:
        own = self._comments[comment_id].items()
        return sum(fact.value for slot, fact in own if slot.kind == "delta" and fact.stamp > stamp)

    def set_total(self, comment_id: str, likes: int) -> None:
        self._totals[comment_id] = likes

    def add_to_total(self, comment_id: str, likes: int) -> None:
        self._totals[comment_id] += likes

    def set_live(self, comment_id: str, is_live: bool) -> None:
        (self._live.add if is_live else self._live.discard)(comment_id)

    def totals(self) -> dict[str, int]:
        return {comment_id: self._totals[comment_id] for comment_id in sorted(self._live)}

    def all_totals(self) -> list[tuple[str, int, bool]]:
        """With whether the comment is live. Likes may come before it."""
        return [(key, self._totals[key], key in self._live) for key in {*self._totals, *self._live}]

    def clear(self) -> None:
        for part in (self._comments, self._totals, self._live):
            part.clear()

    def memo(self) -> Memo | None:
        return self._memo

    def remember(self, memo: Memo | None) -> None:
        self._memo = memo


@dataclass
class ThreadImage:
    """All that a cluster's stream keeps of a thread."""

    state: MemoryThread
    progress: Progress = field(default_factory=Progress)
    policy: str | None = None
    """The fingerprint of the last one that it was checked against."""
