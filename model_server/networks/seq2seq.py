"""The encoder-decoder, whatever its parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from gistline.model_server.networks.output import CopyHead, VocabularyHead
from gistline.model_server.networks.parts import Cache, Memory
from gistline.model_server.vocabulary import Vocabulary

Weights = Sequence[list[float]] | None
"""For each source, a factor for each of its tokens."""


@dataclass
class Decoding:
    """A batch on its way through the decoder."""

    memory: Memory
    cache: Cache
    pointer_keys_BSD: Tensor | None


class Seq2Seq(nn.Module):
    def __init__(
        self,
        encoder: nn.Module,
        decoder: Any,
        head: VocabularyHead | CopyHead,
        vocabulary: Vocabulary,
        adapted: Any = None,
    ) -> None:
        """`adapted` is the PEFT model that the encoder and the decoder are parts of, if any."""
        super().__init__()
        self.adapted = adapted
        self.encoder = encoder
        self.decoder = decoder
        self.head = head
        self.vocabulary = vocabulary

    @property
    def device(self) -> torch.device:
        return self.head.embedding.weight.device

    def autocast(self) -> torch.autocast:
        """bf16 on a CUDA device that has it, and otherwise no change."""
        enabled = self.device.type == "cuda" and torch.cuda.is_bf16_supported()
        return torch.autocast(self.device.type, torch.bfloat16, enabled=enabled)

    def start(
        self, sources: Sequence[list[int]], beams: int = 1, weights: Weights = None
    ) -> Decoding:
        tokens_BS, real_BS = self._padded(sources)
        states_BSD, summary_BD = self.encoder(self._known(tokens_BS), real_BS)
        if weights:  # The social attention encoding (the thesis's section 3.2).
            weights_BS = pad_sequence([torch.tensor(row) for row in weights], True)
            states_BSD = weights_BS.to(states_BSD)[..., None] * states_BSD
        memory = Memory(states_BSD, summary_BD, tokens_BS, real_BS)
        return Decoding(memory, self.decoder.start(memory, beams), self.head.keys(memory))

    def advance(
        self, decoding: Decoding, tokens_RT: Tensor, wanted_RT: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        """Feed in the next tokens. Return log-probabilities and penalties after the wanted ones.

        The output layer is costly, which is why it skips the others.
        """
        tokens_RT = self._known(tokens_RT)
        decoded = self.decoder(tokens_RT, decoding.memory, decoding.cache)
        log_probs_NV = self.head(
            decoded, tokens_RT, wanted_RT, decoding.memory, decoding.pointer_keys_BSD
        )
        return log_probs_NV, None if decoded.penalty_RT is None else decoded.penalty_RT[wanted_RT]

    def loss(
        self,
        sources: Sequence[list[int]],
        targets: Sequence[list[int]],
        smoothing: float = 0.0,
        weights: Weights = None,
    ) -> Tensor:
        """The mean loss of a target token after the first: equation 10, with its minus sign."""
        targets_BT, real_BT = self._padded(targets)
        wanted_BT = real_BT[:, 1:]
        with self.autocast():
            log_probs_NV, penalty_N = self.advance(
                self.start(sources, weights=weights), targets_BT[:, :-1], wanted_BT
            )
        loss_N = -log_probs_NV.gather(1, targets_BT[:, 1:][wanted_BT][:, None])[:, 0]
        if smoothing:
            uniform_N = -log_probs_NV[:, : self.vocabulary.size].mean(1)
            loss_N = (1 - smoothing) * loss_N + smoothing * uniform_N
        return (loss_N if penalty_N is None else loss_N + penalty_N).mean()

    def _padded(self, rows: Sequence[list[int]]) -> tuple[Tensor, Tensor]:
        tokens = pad_sequence([torch.tensor(row) for row in rows], True, -1).to(self.device)
        real = tokens >= 0
        return tokens.where(real, self.vocabulary.padding), real

    def _known(self, tokens: Tensor) -> Tensor:
        return tokens.where(tokens < self.vocabulary.size, self.vocabulary.unknown)
