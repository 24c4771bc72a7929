"""Group examples into batches."""

import random
from collections.abc import Sequence
from typing import Protocol, TypeVar

_BATCHES_PER_POOL = 32


class Example(Protocol):
    @property
    def length(self) -> int:
        """The size that a batch is padded by."""

    @property
    def weight(self) -> int:
        """How many predictions it adds to a mean loss."""


E = TypeVar("E", bound=Example)


def batches_by_length(examples: Sequence[E], size: int, rng: random.Random) -> list[list[E]]:
    """One pass in random order, each batch of like lengths so that little of it is padding."""
    shuffled = rng.sample(examples, len(examples))
    batches = []
    for start in range(0, len(shuffled), size * _BATCHES_PER_POOL):
        pool = sorted(shuffled[start : start + size * _BATCHES_PER_POOL], key=lambda e: e.length)
        batches += [pool[index : index + size] for index in range(0, len(pool), size)]
    rng.shuffle(batches)
    return batches
