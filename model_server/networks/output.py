"""Output layers: from a decoder's state to the log-probability of each next token."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad

from gistline.model_server.design import Architecture
from gistline.model_server.networks.attention import AdditiveAttention, QuotingAttention
from gistline.model_server.networks.parts import Decoded, Memory

_SMALLEST_PROBABILITY = 1e-30
_RARELY = -3.0  # A gate with this bias copies one time in twenty.


class VocabularyHead(nn.Module):
    """A softmax over the vocabulary, through the matrix that also embeds the tokens."""

    def __init__(self, embedding: nn.Embedding, width: int, *, pretrained: bool) -> None:
        super().__init__()
        self.embedding = embedding
        self.projection = nn.Identity() if pretrained else nn.Linear(width, embedding.embedding_dim)
        self.bias_V = None if pretrained else nn.Parameter(torch.zeros(embedding.num_embeddings))
        self.product: Callable[[Tensor, Tensor | None], Tensor] | None = None
        """A quicker way to multiply by the embeddings and add the bias."""
        self.generated_W = None

    def keys(self, memory: Memory) -> None:
        return None

    def forward(
        self, decoded: Decoded, fed_RL: Tensor, wanted_RT: Tensor, memory: Memory, keys: None
    ) -> Tensor:
        states_NE = self.projection(decoded.states_RTD[wanted_RT])
        if self.product:
            return self.product(states_NE, self.bias_V).log_softmax(-1)
        return linear(states_NE, self.embedding.weight, self.bias_V).float().log_softmax(-1)


class CopyHead(nn.Module):
    """AttSum's equations 4 to 9: a mixture of the vocabulary and a pointer into the source.

    Equation 7's matrix is the product of the embeddings and a smaller one. A source token outside
    the vocabulary widens the result: it can be copied, though it cannot be generated.
    """

    generated_W: Tensor | None
    """The tokens of a short vocabulary."""

    def __init__(self, embedding: nn.Embedding, width: int, architecture: Architecture) -> None:
        super().__init__()
        self.embedding = embedding
        self.attention: AdditiveAttention | QuotingAttention | None = None
        if architecture.pointer == "quoting":
            self.attention = QuotingAttention(width, architecture.pointer_width)
        elif architecture.decoder not in ("lstm", "gru"):  # Their own attention points.
            self.attention = AdditiveAttention(width, architecture.pointer_width)
        self.projection = nn.Linear(2 * width, embedding.embedding_dim)
        short = architecture.short_vocabulary
        size = min(short or embedding.num_embeddings, embedding.num_embeddings)
        self.register_buffer("generated_W", torch.arange(size) if short else None)
        self.bias_V = nn.Parameter(torch.zeros(size))
        self.gate = nn.Linear(2 * width + embedding.embedding_dim, 1)
        if architecture.decoder == "pretrained":
            # Start from what the decoder would have said without this head.
            nn.init.eye_(self.projection.weight)
            nn.init.zeros_(self.projection.bias)
            nn.init.zeros_(self.gate.weight)
            nn.init.constant_(self.gate.bias, _RARELY)

    def keys(self, memory: Memory) -> Tensor | None:
        return None if self.attention is None else self.attention.keys(memory)

    def forward(
        self,
        decoded: Decoded,
        fed_RL: Tensor,
        wanted_RT: Tensor,
        memory: Memory,
        keys_BSD: Tensor | None,
    ) -> Tensor:
        attended = decoded.attended
        if isinstance(self.attention, QuotingAttention):
            attended = self.attention(decoded.states_RTD, keys_BSD, memory, fed_RL)
        elif self.attention is not None:
            attended = self.attention(decoded.states_RTD, keys_BSD, memory)  # (4) to (6)
        assert attended is not None
        features_ND = torch.cat([decoded.states_RTD, attended.context_RTD], -1)[wanted_RT]
        rows_VE = (
            self.embedding.weight if self.generated_W is None else self.embedding(self.generated_W)
        )
        logits_NV = linear(self.projection(features_ND), rows_VE, self.bias_V)
        vocabulary_NV = logits_NV.float().softmax(-1)  # (7)
        previous_NE = self.embedding(fed_RL[:, -wanted_RT.shape[1] :][wanted_RT])
        copy_N1 = self.gate(torch.cat([features_ND, previous_NE], -1)).float().sigmoid()  # (8)

        beams = len(fed_RL) // len(memory.columns_BS)
        source_NS = memory.columns_BS[wanted_RT.nonzero()[:, 0] // beams]
        only_copied = max(0, int(memory.columns_BS.max()) + 1 - len(self.bias_V))
        generated_NV = pad((1 - copy_N1) * vocabulary_NV, (0, only_copied))
        copied_NS = copy_N1 * attended.weights_RTS[wanted_RT]
        mixed_NV = generated_NV.scatter_add(1, source_NS, copied_NS)  # (9)
        return mixed_NV.clamp_min(_SMALLEST_PROBABILITY).log()
