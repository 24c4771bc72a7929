"""First weights from which a new decoder learns to copy within a few thousand examples.

They change no equation. From torch's own, a short training goes into finding the source at all.
"""

from collections import Counter

import torch
from torch import nn

from gistline.model_server.networks.attention import AdditiveAttention
from gistline.model_server.networks.encoders import PretrainedEncoder
from gistline.model_server.networks.output import VocabularyHead
from gistline.model_server.networks.seq2seq import Seq2Seq
from gistline.model_server.networks.transformer import TransformerDecoder

_POSITION_TO_TOKEN = 0.5
_QUIET = 0.1
_READ_GAIN = 0.7
_POINTER_GAIN, _POINTER_BIAS, _POINTER_SCORE = 1.2, 0.8, 0.25


@torch.no_grad()
def prime(network: Seq2Seq, written: Counter[int]) -> None:
    """`written` counts the tokens of the targets."""
    if isinstance(network.encoder, PretrainedEncoder):
        _scale_to_one(network.encoder.transformer.encoder.layer[-1].output.LayerNorm)
    if isinstance(network.decoder, TransformerDecoder):
        _read_like_tokens(network.decoder)
    for module in network.modules():
        if isinstance(module, AdditiveAttention):
            _point_at_like_states(module)
    _guess_by_counts(network, written)


def _scale_to_one(norm: nn.LayerNorm) -> None:
    """An encoder's inner layers may give states far smaller than a new layer expects."""
    size = norm.weight.square().mean().sqrt()
    norm.weight.div_(size)
    norm.bias.div_(size)


def _read_like_tokens(decoder: TransformerDecoder) -> None:
    """Each layer attends to the source states that resemble its own, and passes them on.

    This is the mimetic initialization of Trockman and Kolter (2023).
    """
    decoder.positions_TD.normal_(std=_POSITION_TO_TOKEN * float(decoder.embedding.weight.std()))
    for attention in decoder.source_attentions():
        keys_DD, values_DD = attention.key_and_value.weight.chunk(2)
        attention.query.weight.copy_(keys_DD.normal_(std=len(keys_DD) ** -0.5))
        attention.out.weight.copy_(nn.init.orthogonal_(values_DD, _READ_GAIN).T)


def _point_at_like_states(attention: AdditiveAttention) -> None:
    """Start equation 4 as sums of tanh(d + b) - tanh(d - b), which peak where key and query agree.

    With small random weights tanh is nearly linear, so the query adds the same to every place's
    score and hardly gets a gradient.
    """
    attention.key.weight *= _POINTER_GAIN
    attention.query.weight.copy_(-attention.key.weight)
    signs_D = torch.ones_like(attention.query.bias)
    signs_D[::2] = -1
    attention.query.bias.copy_(_POINTER_BIAS * signs_D)
    attention.score.weight.copy_(_POINTER_SCORE * signs_D)


def _guess_by_counts(network: Seq2Seq, written: Counter[int]) -> None:
    """The first guesses follow the biases. A short vocabulary has set its own already."""
    head = network.head
    assert isinstance(head.projection, nn.Linear)
    head.projection.weight *= _QUIET
    if isinstance(head, VocabularyHead) and head.bias_V is not None:
        head.bias_V.copy_(torch.tensor([written[n] + 1 for n in range(len(head.bias_V))]).log())
