"""What a network needs to know of its tokenizer."""

from typing import NamedTuple


class Vocabulary(NamedTuple):
    size: int
    """An id from here on stands for one of its own source's unknown words."""
    padding: int
    unknown: int
    prefix: tuple[int, ...]
    """Every target starts with these."""
    end: int
