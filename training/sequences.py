"""The examples and the loss of an encoder-decoder."""

from typing import NamedTuple

from torch import Tensor

from gistline.model_server.networks.seq2seq import Seq2Seq


class Sequences(NamedTuple):
    source: list[int]
    target: list[int]
    """With the tokens that start and end it."""
    attention: list[float] | None = None
    """The social attention of each source token."""

    @property
    def length(self) -> int:
        return len(self.source)

    @property
    def weight(self) -> int:
        return len(self.target) - 1


def sequence_loss(network: Seq2Seq, batch: list[Sequences], smoothing: float) -> Tensor:
    weights = [e.attention for e in batch if e.attention]
    return network.loss([e.source for e in batch], [e.target for e in batch], smoothing, weights)
