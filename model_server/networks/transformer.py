"""A transformer decoder that is trained from scratch (AttSum's equation 3)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from gistline.model_server.design import Architecture
from gistline.model_server.networks.attention import attend
from gistline.model_server.networks.parts import Decoded, Memory

_POSITIONS = 512


@dataclass
class _LayerCache:
    """Keys and values, stacked in a first dimension of two."""

    source_2BHSF: Tensor
    target_2RHTF: Tensor | None = None


@dataclass
class TransformerCache:
    layers: list[_LayerCache]
    length: int = 0

    def select(self, rows_R: Tensor) -> None:
        for layer in self.layers:
            assert layer.target_2RHTF is not None
            layer.target_2RHTF = layer.target_2RHTF[:, rows_R]


class TransformerDecoder(nn.Module):
    def __init__(self, embedding: nn.Embedding, heads: int, architecture: Architecture) -> None:
        super().__init__()
        width = embedding.embedding_dim
        self.embedding = embedding
        self.positions_TD = nn.Parameter(0.02 * torch.randn(_POSITIONS, width))
        self.entry = nn.Sequential(nn.LayerNorm(width), nn.Dropout(architecture.dropout))
        self._stack = [
            _Layer(width, heads, architecture) for _ in range(architecture.decoder_layers)
        ]
        self.layers = nn.ModuleList(self._stack)

    def source_attentions(self) -> list["_Attention"]:
        return [layer.source for layer in self._stack]

    def start(self, memory: Memory, beams: int) -> TransformerCache:
        return TransformerCache(
            [_LayerCache(layer.source.keys_and_values(memory.states_BSD)) for layer in self._stack]
        )

    def forward(self, tokens_RT: Tensor, memory: Memory, cache: TransformerCache) -> Decoded:
        first, cache.length = cache.length, cache.length + tokens_RT.shape[1]
        places = torch.arange(cache.length, device=tokens_RT.device)
        visible_TT = places[first:, None] >= places
        states_RTD = self.entry(self.embedding(tokens_RT) + self.positions_TD[first : cache.length])
        for layer, layer_cache in zip(self._stack, cache.layers, strict=True):
            states_RTD = layer(states_RTD, visible_TT, memory.real_BS, layer_cache)
        return Decoded(states_RTD)


class _Layer(nn.Module):
    def __init__(self, width: int, heads: int, architecture: Architecture) -> None:
        super().__init__()
        self.target = _Attention(width, heads)
        self.source = _Attention(width, heads)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, architecture.feed_forward),
            nn.ReLU(),
            nn.Linear(architecture.feed_forward, width),
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.dropout = nn.Dropout(architecture.dropout)

    def forward(
        self, x_RTD: Tensor, visible_TT: Tensor, real_BS: Tensor, cache: _LayerCache
    ) -> Tensor:
        known_2RHTF = self.target.keys_and_values(x_RTD)
        if cache.target_2RHTF is not None:
            known_2RHTF = torch.cat([cache.target_2RHTF, known_2RHTF], 3)
        cache.target_2RHTF = known_2RHTF
        x_RTD = self.norms[0](x_RTD + self.dropout(self.target(x_RTD, known_2RHTF, visible_TT)))
        x_BQD = x_RTD.view(len(real_BS), -1, x_RTD.shape[-1])
        read_BQD = self.source(x_BQD, cache.source_2BHSF, real_BS[:, None, None])
        x_RTD = self.norms[1](x_RTD + self.dropout(read_BQD.view_as(x_RTD)))
        out_RTD: Tensor = self.norms[2](x_RTD + self.dropout(self.feed_forward(x_RTD)))
        return out_RTD


class _Attention(nn.Module):
    """Multi-head attention that takes its keys and values ready-made, unlike torch's own."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key_and_value = nn.Linear(width, 2 * width)
        self.out = nn.Linear(width, width)

    def keys_and_values(self, states_BSD: Tensor) -> Tensor:
        both_BS2HF: Tensor = self.key_and_value(states_BSD).unflatten(-1, (2, self.heads, -1))
        return both_BS2HF.permute(2, 0, 3, 1, 4)

    def forward(self, states_BQD: Tensor, known_2BHSF: Tensor, visible: Tensor) -> Tensor:
        queries_BHQF = self.query(states_BQD).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        keys_BHSF, values_BHSF = known_2BHSF
        read_BHQF = attend(queries_BHQF, keys_BHSF, values_BHSF, visible)
        read_BQD: Tensor = self.out(read_BHQF.transpose(1, 2).flatten(2))
        return read_BQD
