"""Which token each column of a network's output stands for."""

from typing import NamedTuple

import torch
from torch import Tensor

from gistline.model_server.networks.output import CopyHead, VocabularyHead
from gistline.model_server.vocabulary import Vocabulary


class Columns(NamedTuple):
    """For one batch: the tokens that can be generated, and then those that can only be copied."""

    tokens_C: Tensor
    by_token_V: Tensor
    """A token with no column has the unknown token's."""
    generated: int


def columns_for(
    sources_BS: Tensor, vocabulary: Vocabulary, head: VocabularyHead | CopyHead
) -> Columns:
    """Without a short vocabulary a token's column is its id."""
    generated_W, size = head.generated_W, head.embedding.num_embeddings
    everything_V = torch.arange(max(size, int(sources_BS.max()) + 1), device=sources_BS.device)
    if generated_W is None:
        return Columns(everything_V, everything_V, vocabulary.size)
    present_U = torch.unique(sources_BS)
    tokens_C = torch.cat([generated_W, present_U[~torch.isin(present_U, generated_W)]])
    by_token_V = torch.full_like(everything_V, generated_W.tolist().index(vocabulary.unknown))
    by_token_V[tokens_C] = everything_V[: len(tokens_C)]
    return Columns(tokens_C, by_token_V, len(generated_W))
