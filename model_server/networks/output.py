"""Output layers: from a decoder's state to the log-probability of each next token."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad

from gistline.model_server.networks.attention import AdditiveAttention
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

    def keys(self, memory: Memory) -> None:
        return None

    def forward(
        self, decoded: Decoded, tokens_RT: Tensor, wanted_RT: Tensor, memory: Memory, keys: None
    ) -> Tensor:
        states_NE = self.projection(decoded.states_RTD[wanted_RT])
        if self.product:
            return self.product(states_NE, self.bias_V).log_softmax(-1)
        return linear(states_NE, self.embedding.weight, self.bias_V).float().log_softmax(-1)


class CopyHead(nn.Module):
    """AttSum's equations 4 to 9: a mixture of the vocabulary and a pointer into the source.

    Equation 7's matrix is the product of the embeddings and a smaller one. A source token past the
    vocabulary widens the result: such a word can be copied, though it cannot be generated.
    """

    def __init__(
        self, embedding: nn.Embedding, width: int, *, pretrained: bool, own_attention: bool
    ) -> None:
        super().__init__()
        self.embedding = embedding
        self.attention = AdditiveAttention(width) if own_attention else None
        self.projection = nn.Linear(2 * width, embedding.embedding_dim)
        self.bias_V = nn.Parameter(torch.zeros(embedding.num_embeddings))
        self.gate = nn.Linear(2 * width + embedding.embedding_dim, 1)
        if pretrained:  # Start from what the decoder would have said without this head.
            nn.init.eye_(self.projection.weight)
            nn.init.zeros_(self.projection.bias)
            nn.init.zeros_(self.gate.weight)
            nn.init.constant_(self.gate.bias, _RARELY)

    def keys(self, memory: Memory) -> Tensor | None:
        return None if self.attention is None else self.attention.keys(memory)

    def forward(
        self,
        decoded: Decoded,
        tokens_RT: Tensor,
        wanted_RT: Tensor,
        memory: Memory,
        keys_BSD: Tensor | None,
    ) -> Tensor:
        attended = decoded.attended
        if self.attention is not None:
            attended = self.attention(decoded.states_RTD, keys_BSD, memory)  # (4) to (6)
        assert attended is not None
        features_ND = torch.cat([decoded.states_RTD, attended.context_RTD], -1)[wanted_RT]
        logits_NV = linear(self.projection(features_ND), self.embedding.weight, self.bias_V)
        vocabulary_NV = logits_NV.float().softmax(-1)  # (7)
        previous_NE = self.embedding(tokens_RT[wanted_RT])
        copy_N1 = self.gate(torch.cat([features_ND, previous_NE], -1)).float().sigmoid()  # (8)

        beams = len(tokens_RT) // len(memory.tokens_BS)
        source_NS = memory.tokens_BS[wanted_RT.nonzero()[:, 0] // beams]
        unknown_words = max(0, int(memory.tokens_BS.max()) + 1 - len(self.bias_V))
        generated_NV = pad((1 - copy_N1) * vocabulary_NV, (0, unknown_words))
        copied_NS = copy_N1 * attended.weights_RTS[wanted_RT]
        mixed_NV = generated_NV.scatter_add(1, source_NS, copied_NS)  # (9)
        return mixed_NV.clamp_min(_SMALLEST_PROBABILITY).log()
