"""The encoder-decoder, whatever its parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from peft.tuners.lora import Linear as LoraLinear
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from gistline.model_server.networks.columns import Columns, columns_for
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
    columns: Columns
    fed_RL: Tensor
    """All tokens so far."""

    def select(self, rows_R: Tensor) -> None:
        self.cache.select(rows_R)
        self.fed_RL = self.fed_RL[rows_R]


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
        self._halved = False

    @property
    def device(self) -> torch.device:
        return self.head.embedding.weight.device

    def halve_frozen_layers(self) -> bool:
        """To train BART's adapter on a CPU with bf16, where that beats int8. False elsewhere."""
        is_bart = self.adapted is not None and self.adapted.config.model_type == "bart"
        self._halved = is_bart and _cpu_has_bf16()
        if self._halved:
            self.adapted.set_attn_implementation("eager")  # As in `attention.attend`.
            for layer in self.modules():
                if isinstance(layer, LoraLinear):
                    layer.base_layer.bfloat16()
                    layer.cast_input_dtype_enabled = False
        return self._halved

    def autocast(self) -> torch.autocast:
        """bf16 where the device has it. On a CPU that is only for training."""
        if self.device.type == "cuda":
            enabled = torch.cuda.is_bf16_supported()
        else:
            enabled = self._halved or (self.training and self.adapted is None and _cpu_has_bf16())
        return torch.autocast(self.device.type, torch.bfloat16, enabled=enabled)

    def start(
        self, sources: Sequence[list[int]], beams: int = 1, weights: Weights = None
    ) -> Decoding:
        tokens_BS, real_BS = self._padded(sources)
        states_BSD, summary_BD = self.encoder(self._known(tokens_BS), real_BS)
        if weights:  # The social attention encoding (the thesis's section 3.2).
            weights_BS = pad_sequence([torch.tensor(row) for row in weights], True)
            states_BSD = weights_BS.to(states_BSD)[..., None] * states_BSD
        columns = columns_for(tokens_BS, self.vocabulary, self.head)
        memory = Memory(states_BSD, summary_BD, tokens_BS, columns.by_token_V[tokens_BS], real_BS)
        cache = self.decoder.start(memory, beams)
        fed_RL = tokens_BS.new_empty(len(sources) * beams, 0)
        return Decoding(memory, cache, self.head.keys(memory), columns, fed_RL)

    def advance(
        self, decoding: Decoding, tokens_RT: Tensor, wanted_RT: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        """Feed in the next tokens. Return log-probabilities and penalties after the wanted ones.

        The output layer is costly, which is why it skips the others. The log-probabilities are
        by `decoding.columns`.
        """
        tokens_RT = self._known(tokens_RT)
        decoding.fed_RL = torch.cat([decoding.fed_RL, tokens_RT], 1)
        decoded = self.decoder(tokens_RT, decoding.memory, decoding.cache)
        log_probs_NV = self.head(
            decoded, decoding.fed_RL, wanted_RT, decoding.memory, decoding.pointer_keys_BSD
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
            decoding = self.start(sources, weights=weights)
            log_probs_NV, penalty_N = self.advance(decoding, targets_BT[:, :-1], wanted_BT)
        right_N = self._right_columns(decoding, targets_BT[:, 1:])[wanted_BT]
        loss_N = -log_probs_NV.gather(1, right_N[:, None])[:, 0]
        if smoothing:
            uniform_N = -log_probs_NV[:, : decoding.columns.generated].mean(1)
            loss_N = (1 - smoothing) * loss_N + smoothing * uniform_N
        return (loss_N if penalty_N is None else loss_N + penalty_N).mean()

    def _right_columns(self, decoding: Decoding, targets_BT: Tensor) -> Tensor:
        """A token that can be neither generated nor copied from its own source is unknown."""
        columns = decoding.columns
        right_BT = columns.by_token_V[targets_BT]
        copied_BT = (right_BT[..., None] == decoding.memory.columns_BS[:, None]).any(-1)
        unknown = columns.by_token_V[self.vocabulary.unknown]
        return right_BT.where(copied_BT | (right_BT < columns.generated), unknown)

    def _padded(self, rows: Sequence[list[int]]) -> tuple[Tensor, Tensor]:
        tokens = pad_sequence([torch.tensor(row) for row in rows], True, -1).to(self.device)
        real = tokens >= 0
        return tokens.where(real, self.vocabulary.padding), real

    def _known(self, tokens: Tensor) -> Tensor:
        return tokens.where(tokens < self.vocabulary.size, self.vocabulary.unknown)


def _cpu_has_bf16() -> bool:
    """Elsewhere bf16 is emulated, and slower than float."""
    return torch.cpu._is_avx512_bf16_supported()
