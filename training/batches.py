"""Group token sequences into padded batches."""

import random
from typing import NamedTuple

import torch
from torch.nn.utils.rnn import pad_sequence

IGNORED = -100
_BATCHES_PER_POOL = 32


class Example(NamedTuple):
    source: list[int]
    target: list[int]


def batches_by_length(
    examples: list[Example], size: int, rng: random.Random
) -> list[list[Example]]:
    """One pass in random order, each batch of like lengths so that little of it is padding."""
    shuffled = rng.sample(examples, len(examples))
    batches = []
    for start in range(0, len(shuffled), size * _BATCHES_PER_POOL):
        pool = sorted(
            shuffled[start : start + size * _BATCHES_PER_POOL], key=lambda e: len(e.source)
        )
        batches += [pool[index : index + size] for index in range(0, len(pool), size)]
    rng.shuffle(batches)
    return batches


def pad(rows: list[list[int]], value: int, device: torch.device) -> torch.Tensor:
    tensors = [torch.tensor(row) for row in rows]
    return pad_sequence(tensors, batch_first=True, padding_value=value).to(device)
