"""Encoders: from tokens to a state for each, and a summary of them all."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface

from gistline.model_server.networks.attention import attend

ATTENTION = "gistline"
"""Makes a BERT or a RoBERTa use `attend`."""


def _attend(_: nn.Module, *inputs: Tensor, dropout: float, **__: Any) -> tuple[Tensor, None]:
    queries_BHSF, keys_BHSF, values_BHSF, visible = inputs
    return attend(queries_BHSF, keys_BHSF, values_BHSF, visible, dropout).transpose(1, 2), None


AttentionInterface.register(ATTENTION, _attend)
AttentionMaskInterface.register(ATTENTION, AttentionMaskInterface()["sdpa"])


class PretrainedEncoder(nn.Module):
    """RoBERTa, BERT or the encoder of a seq2seq (AttSum's equation 2)."""

    def __init__(self, transformer: Any) -> None:
        super().__init__()
        self.transformer = transformer

    def forward(self, tokens_BS: Tensor, real_BS: Tensor) -> tuple[Tensor, Tensor]:
        states_BSD = self.transformer(input_ids=tokens_BS, attention_mask=real_BS)[0]
        return states_BSD, states_BSD[:, 0]


class BiLstmEncoder(nn.Module):
    """Two LSTMs rather than one bidirectional one, whose packed sequences are slow on a CPU."""

    def __init__(self, embedding: nn.Embedding, width: int) -> None:
        super().__init__()
        self.embedding = embedding
        self.rightward = nn.LSTM(embedding.embedding_dim, width // 2, batch_first=True)
        self.leftward = nn.LSTM(embedding.embedding_dim, width // 2, batch_first=True)

    def forward(self, tokens_BS: Tensor, real_BS: Tensor) -> tuple[Tensor, Tensor]:
        rows_B = torch.arange(len(tokens_BS), device=tokens_BS.device)
        places_S = torch.arange(tokens_BS.shape[1], device=tokens_BS.device)
        last_B = real_BS.sum(1) - 1
        # Reverses the real tokens and leaves the padding behind them. Twice is no change.
        mirror = rows_B[:, None], torch.where(real_BS, last_B[:, None] - places_S, places_S)
        right_BSD = self.rightward(self.embedding(tokens_BS))[0]
        left_BSD = self.leftward(self.embedding(tokens_BS[mirror]))[0][mirror]
        summary_BD = torch.cat([right_BSD[rows_B, last_B], left_BSD[:, 0]], -1)
        return torch.cat([right_BSD, left_BSD], -1), summary_BD
