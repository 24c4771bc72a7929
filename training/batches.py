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


def batches_by_length(
    examples: Sequence[E], size: int, rng: random.Random, *, in_order: bool = False
) -> list[list[E]]:
    """One pass in random order, each batch of like lengths so that little of it is padding.

    With `in_order` it shuffles only among near neighbours.
    """
    order = examples if in_order else rng.sample(examples, len(examples))
    batches = []
    for start in range(0, len(order), size * _BATCHES_PER_POOL):
        pool = sorted(order[start : start + size * _BATCHES_PER_POOL], key=lambda e: e.length)
        own = [pool[index : index + size] for index in range(0, len(pool), size)]
        batches += rng.sample(own, len(own)) if in_order else own
    if not in_order:
        rng.shuffle(batches)
    return batches
