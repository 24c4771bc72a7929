"""The additive attention of pointer-generator networks: AttSum's equations 4 to 6."""

import torch
from torch import Tensor, nn

from gistline.model_server.networks.parts import Attended, Memory


class AdditiveAttention(nn.Module):
    def __init__(self, width: int, *, coverage: bool = False) -> None:
        super().__init__()
        self.key = nn.Linear(width, width, bias=False)
        self.query = nn.Linear(width, width)
        self.coverage = nn.Linear(1, width, bias=False) if coverage else None
        self.score = nn.Linear(width, 1, bias=False)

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
        weights_BQS = scores_BQS.masked_fill(~memory.real_BS[:, None], -torch.inf).softmax(
            -1
        )  # (5)
        context_BQD = weights_BQS @ memory.states_BSD  # (6)
        rows_and_steps = states_RTD.shape[:2]
        return Attended(
            weights_BQS.view(*rows_and_steps, -1), context_BQD.view(*rows_and_steps, -1)
        )
