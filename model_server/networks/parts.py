"""What the encoder, the decoder and the output layer hand to each other."""

from typing import NamedTuple, Protocol

from torch import Tensor


class Memory(NamedTuple):
    """An encoded batch. The beams of an example share one copy of it."""

    states_BSD: Tensor
    summary_BD: Tensor
    tokens_BS: Tensor
    columns_BS: Tensor
    """Each source token's column in the output."""
    real_BS: Tensor
    """False at padding."""


class Attended(NamedTuple):
    weights_RTS: Tensor
    context_RTD: Tensor


class Decoded(NamedTuple):
    states_RTD: Tensor
    attended: Attended | None = None
    """Set by a decoder whose own attention also points at what to copy."""
    penalty_RT: Tensor | None = None
    """Added to the training loss."""


class Cache(Protocol):
    """What a decoder remembers of the tokens so far. Each call of the decoder adds to it."""

    def select(self, rows_R: Tensor) -> None:
        """Let each row go on from the row named, which belongs to the same example."""
