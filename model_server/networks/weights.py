"""Save and load the weights that training changes. Frozen ones come from the base model."""

from collections.abc import Mapping
from pathlib import Path

import torch
from peft import get_peft_model_state_dict
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from gistline.model_server.manifest import ADAPTER_FILE, WEIGHTS_FILE
from gistline.model_server.networks.judge import JudgeNetwork
from gistline.model_server.networks.seq2seq import Seq2Seq
from gistline.schemas.errors import GistlineError, first_sentence

Trained = Seq2Seq | JudgeNetwork


def save_weights(network: Trained, folder: Path, base_model: str) -> None:
    """Write them in half precision. An adapter is written as PEFT reads it."""
    for file, weights in _by_file(network).items():
        save_halves(weights, folder / file)
    if network.adapted is not None:
        lora = network.adapted.active_peft_config
        lora.base_model_name_or_path = base_model
        lora.save_pretrained(str(folder))


def save_halves(weights: Mapping[str, Tensor], file: Path) -> None:
    # Not save_file, whose file only its owner can read: the server may run as another user.
    halves = {name: w.half() if w.is_floating_point() else w for name, w in weights.items()}
    file.write_bytes(save({name: weight.detach().cpu() for name, weight in halves.items()}))


@torch.no_grad()
def load_weights(network: Trained, folder: Path, *, only_adapter: bool = False) -> None:
    for file, weights in _by_file(network).items():
        if only_adapter and file != ADAPTER_FILE:
            continue
        try:
            saved = load_file(folder / file)
        except (OSError, SafetensorError) as error:
            raise GistlineError(f"Cannot load {folder / file}: {first_sentence(error)}.") from None
        if _shapes(saved) != _shapes(weights):
            raise GistlineError(f"Cannot load {folder / file}: it is for another network.")
        for name, weight in weights.items():
            weight.copy_(saved[name])


def _by_file(network: Trained) -> dict[str, dict[str, Tensor]]:
    files: dict[str, dict[str, Tensor]] = {}
    if network.adapted is not None:
        files[ADAPTER_FILE] = get_peft_model_state_dict(
            network.adapted, save_embedding_layers=False
        )
    others: dict[str, Tensor] = {
        name: weight
        for name, weight in network.named_parameters()
        if weight.requires_grad and not name.startswith("adapted.")
    }
    if isinstance(network, Seq2Seq) and network.head.generated_W is not None:
        others["head.generated_W"] = network.head.generated_W
    return files | ({WEIGHTS_FILE: others} if others else {})


def _shapes(weights: dict[str, Tensor]) -> dict[str, torch.Size]:
    return {name: weight.shape for name, weight in weights.items()}
