"""A one-layer LSTM or GRU decoder with attention, as in iTAPE, NATS and AttSum's ablations."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from gistline.model_server.design import Architecture
from gistline.model_server.networks.attention import AdditiveAttention
from gistline.model_server.networks.parts import Attended, Decoded, Memory


@dataclass
class RecurrentCache:
    keys_BSD: Tensor
    hidden_RD: Tensor
    cell_RD: Tensor
    output_RD: Tensor
    covered_RS: Tensor
    """The attention that each source token has had so far."""
    history_RTD: Tensor

    def select(self, rows_R: Tensor) -> None:
        self.hidden_RD, self.cell_RD = self.hidden_RD[rows_R], self.cell_RD[rows_R]
        self.output_RD, self.covered_RS = self.output_RD[rows_R], self.covered_RS[rows_R]
        self.history_RTD = self.history_RTD[rows_R]


class RecurrentDecoder(nn.Module):
    def __init__(self, embedding: nn.Embedding, width: int, architecture: Architecture) -> None:
        super().__init__()
        self.embedding = embedding
        self.bridge = nn.Linear(width, 2 * width)
        cell = nn.LSTMCell if architecture.decoder == "lstm" else nn.GRUCell
        self.cell = cell(embedding.embedding_dim + width, width)
        self.attention = AdditiveAttention(
            width, architecture.pointer_width, coverage=architecture.coverage
        )
        self.recall = nn.Linear(width, width, bias=False) if architecture.intra_attention else None
        self.merge = nn.Linear((3 if architecture.intra_attention else 2) * width, width)
        self.dropout = nn.Dropout(architecture.dropout)

    def start(self, memory: Memory, beams: int) -> RecurrentCache:
        summary_RD = memory.summary_BD.repeat_interleave(beams, 0)
        hidden_RD, cell_RD = self.bridge(summary_RD).tanh().float().chunk(2, -1)
        return RecurrentCache(
            keys_BSD=self.attention.keys(memory),
            hidden_RD=hidden_RD,
            cell_RD=cell_RD,
            output_RD=torch.zeros_like(hidden_RD),
            covered_RS=hidden_RD.new_zeros(len(hidden_RD), memory.real_BS.shape[1]),
            history_RTD=hidden_RD[:, None],
        )

    def forward(self, tokens_RT: Tensor, memory: Memory, cache: RecurrentCache) -> Decoded:
        steps = [self._step(e_RE, memory, cache) for e_RE in self.embedding(tokens_RT).unbind(1)]
        outputs_RTD, weights_RTS, context_RTD, repeated_RT = (
            torch.stack(series, 1) for series in zip(*steps, strict=True)
        )
        penalty_RT = None if self.attention.coverage is None else repeated_RT
        return Decoded(outputs_RTD, Attended(weights_RTS, context_RTD), penalty_RT)

    def _step(self, token_RE: Tensor, memory: Memory, cache: RecurrentCache) -> tuple[Tensor, ...]:
        fed = torch.cat([token_RE, cache.output_RD], -1)  # The last output is fed back in.
        if isinstance(self.cell, nn.LSTMCell):
            cache.hidden_RD, cache.cell_RD = self.cell(fed, (cache.hidden_RD, cache.cell_RD))
        else:
            cache.hidden_RD = self.cell(fed, cache.hidden_RD)
        hidden_R1D = cache.hidden_RD[:, None]

        attended = self.attention(hidden_R1D, cache.keys_BSD, memory, cache.covered_RS)
        weights_RS, context_RD = attended.weights_RTS[:, 0], attended.context_RTD[:, 0]
        repeated_R = torch.minimum(weights_RS, cache.covered_RS).sum(-1)  # The coverage loss.
        cache.covered_RS = cache.covered_RS + weights_RS

        merged = [cache.hidden_RD, context_RD]
        if self.recall is not None:  # Attention over the decoder's own earlier states.
            weights_R1T = (self.recall(hidden_R1D) @ cache.history_RTD.mT).softmax(-1)
            merged.append((weights_R1T @ cache.history_RTD)[:, 0])
            cache.history_RTD = torch.cat([cache.history_RTD, hidden_R1D], 1)
        cache.output_RD = self.dropout(self.merge(torch.cat(merged, -1)).tanh())
        return cache.output_RD, weights_RS, context_RD, repeated_R
