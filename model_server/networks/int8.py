"""Run layers that do not learn in int8, which speeds up training and decoding on a CPU."""

import platform
from typing import Any

import torch
from peft.tuners.lora import Linear as LoraLinear
from torch import Tensor, nn

from gistline.model_server.networks.judge import JudgeNetwork
from gistline.model_server.networks.output import VocabularyHead
from gistline.model_server.networks.seq2seq import Seq2Seq

# Without VNNI, x86 adds two byte products in 16 bits. Weights of 7 bits cannot overflow that.
_WEIGHT_LIMIT = 63
_INPUT_LIMIT = 127
_INPUT_ZERO = 128


def quantize_frozen_layers(network: Seq2Seq | JudgeNetwork) -> None:
    """Swap in int8 for the base model's layers under an adapter, on x86. Adapters stay in float."""
    if network.adapted is None or not _has_kernels():
        return
    for layer in list(network.modules()):
        if isinstance(layer, LoraLinear):
            layer.base_layer = Int8Linear(layer.base_layer)
    if isinstance(network, JudgeNetwork):
        _quantize_all(network.lower_layers())
    else:
        _quantize_all(nn.ModuleList([network.encoder, network.decoder]), only_frozen=True)


def quantize_decoding(network: Seq2Seq) -> None:
    """For serving: swap in int8 for the decoder's layers and a plain output layer, on x86.

    Decoding reads all these weights for each token, so their size is what it costs.
    """
    if network.device.type != "cpu" or not _has_kernels():
        return
    _quantize_all(network.decoder)
    if isinstance(network.head, VocabularyHead):
        network.head.product = _Int8Matrix(network.head.embedding.weight.detach()).times


def _quantize_all(module: nn.Module, *, only_frozen: bool = False) -> None:
    for parent in list(module.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, nn.Linear) and not (only_frozen and layer.weight.requires_grad):
                setattr(parent, name, Int8Linear(layer))


def _has_kernels() -> bool:
    return platform.machine() in ("x86_64", "AMD64") and torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]


class Int8Linear(nn.Module):
    """A frozen linear layer whose output and input gradient are both computed in int8."""

    weight = None  # T5 asks for it, to learn what precision to pass in.

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.bias = layer.bias
        self.matrix = _Int8Matrix(layer.weight.detach())
        self.transposed = _Int8Matrix(layer.weight.detach().T)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = _Product.apply(inputs, self)
        return outputs


class _Int8Matrix:
    def __init__(self, weight_OI: Tensor) -> None:
        self._scales_O = weight_OI.abs().amax(1).clamp_min(1e-12) / _WEIGHT_LIMIT
        self._zeros_O = torch.zeros(len(weight_OI), dtype=torch.long)
        rounded_OI = (weight_OI / self._scales_O[:, None]).round().to(torch.int8).contiguous()
        self._packed = torch.ops.onednn.qlinear_prepack(rounded_OI, None)

    def times(self, inputs: Tensor, bias_O: Tensor | None = None) -> Tensor:
        rows_NI = inputs.reshape(-1, inputs.shape[-1])
        largest_N1 = torch.maximum(rows_NI.amax(1, True), -rows_NI.amin(1, True))
        scales_N1 = largest_N1.clamp_min(1e-20) / _INPUT_LIMIT
        bytes_NI = (rows_NI / scales_N1).add_(_INPUT_ZERO + 0.5).to(torch.uint8)
        product_NO: Tensor = torch.ops.onednn.qlinear_pointwise(
            *(bytes_NI, 1.0, _INPUT_ZERO, self._packed, self._scales_O, self._zeros_O),
            *(None, 1.0, 0, torch.float32, "none", [], ""),
        )
        product_NO.mul_(scales_N1)
        if bias_O is not None:
            product_NO.add_(bias_O)
        return product_NO.view(*inputs.shape[:-1], -1)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, layer: Int8Linear) -> Tensor:
        context.layer = layer
        return layer.matrix.times(inputs, layer.bias)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.layer.transposed.times(gradients[0]), None
