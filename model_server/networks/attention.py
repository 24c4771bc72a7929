"""The attention of transformers, and the additive one of pointer-generator networks."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, scaled_dot_product_attention

from gistline.model_server.networks.parts import Attended, Memory

_QUOTED_TOKENS = 4
_FIRST_BONUS = 3.0


def attend(
    queries_BHQF: Tensor,
    keys_BHSF: Tensor,
    values_BHSF: Tensor,
    visible: Tensor | None,
    dropout: float = 0.0,
) -> Tensor:
    """Scaled dot-product attention. On a CPU torch's own is several times slower in bf16."""
    if not torch.is_autocast_enabled("cpu"):
        return scaled_dot_product_attention(queries_BHQF, keys_BHSF, values_BHSF, visible, dropout)
    scores_BHQS = (queries_BHQF * queries_BHQF.shape[-1] ** -0.5) @ keys_BHSF.mT
    if visible is not None:
        scores_BHQS += torch.where(visible, 0, -torch.inf).to(scores_BHQS)
    return torch.dropout(scores_BHQS.softmax(-1), dropout, train=True) @ values_BHSF


class AdditiveAttention(nn.Module):
    """AttSum's equations 4 to 6."""

    def __init__(self, width: int, inner: int | None = None, *, coverage: bool = False) -> None:
        super().__init__()
        inner = inner or width
        self.key = nn.Linear(width, inner, bias=False)
        self.query = nn.Linear(width, inner)
        self.coverage = nn.Linear(1, inner, bias=False) if coverage else None
        self.score = nn.Linear(inner, 1, bias=False)

    def keys(self, memory: Memory) -> Tensor:
        """The term of equation 4 that no step changes."""
        keys_BSD: Tensor = self.key(memory.states_BSD)
        return keys_BSD

    def forward(
        self, states_RTD: Tensor, keys_BSD: Tensor, memory: Memory, covered_RS: Tensor | None = None
    ) -> Attended:
        examples, places, width = keys_BSD.shape
        queries_BQD = self.query(states_RTD).view(examples, -1, width)
        sums_BQSD = keys_BSD[:, None] + queries_BQD[:, :, None]
        if self.coverage is not None and covered_RS is not None:
            sums_BQSD = sums_BQSD + self.coverage(covered_RS.view(examples, -1, places, 1))
        scores_BQS = self.score(sums_BQSD.tanh_()).squeeze(-1).float()  # (4)
        return _attended(scores_BQS, memory, states_RTD)


class QuotingAttention(nn.Module):
    """A dot product in the place of equation 4, and a bonus for going on with a quotation.

    Without the bonus, most of a short training goes into learning to keep its place in the source.
    """

    def __init__(self, width: int, inner: int | None = None) -> None:
        super().__init__()
        self.key = nn.Linear(width, inner or width, bias=False)
        self.query = nn.Linear(width, inner or width)
        self.bonus_K = nn.Parameter(torch.full([_QUOTED_TOKENS], _FIRST_BONUS))

    def keys(self, memory: Memory) -> Tensor:
        keys_BSD: Tensor = self.key(memory.states_BSD) * self.key.out_features**-0.5
        return keys_BSD

    def forward(
        self, states_RTD: Tensor, keys_BSD: Tensor, memory: Memory, fed_RL: Tensor
    ) -> Attended:
        """A place gets the k-th bonus if the k tokens before it are the last k that were fed."""
        examples, places, width = keys_BSD.shape
        queries_BQD = self.query(states_RTD).view(examples, -1, width)
        scores_BQS = (queries_BQD @ keys_BSD.mT).float()
        steps, before = states_RTD.shape[1], (_QUOTED_TOKENS, 0)
        fed_RL, source_BS = pad(fed_RL, before, value=-1), pad(memory.tokens_BS, before, value=-2)
        quoted_BQS = torch.ones_like(scores_BQS, dtype=torch.bool)
        for back, bonus in enumerate(self.bonus_K):
            fed_BQ1 = fed_RL[:, : fed_RL.shape[1] - back][:, -steps:].reshape(examples, -1, 1)
            quoted_BQS = quoted_BQS & (fed_BQ1 == source_BS[:, None, : -1 - back][..., -places:])
            scores_BQS = scores_BQS + bonus * quoted_BQS
        return _attended(scores_BQS, memory, states_RTD)


def _attended(scores_BQS: Tensor, memory: Memory, states_RTD: Tensor) -> Attended:
    weights_BQS = scores_BQS.masked_fill(~memory.real_BS[:, None], -torch.inf).softmax(-1)  # (5)
    context_BQD = weights_BQS @ memory.states_BSD  # (6)
    rows_and_steps = states_RTD.shape[:2]
    return Attended(weights_BQS.view(*rows_and_steps, -1), context_BQD.view(*rows_and_steps, -1))
