"""Read a base model's weights one at a time, with a LoRA adapter merged in. This needs no torch."""

import json
from pathlib import Path
from types import SimpleNamespace

from safetensors import safe_open
from safetensors.numpy import load_file

from gistline.model_server.graphs.int8 import Floats
from gistline.model_server.manifest import BASE_WEIGHTS

_LORA_SCALE = 2  # Alpha over rank.


class AdaptedWeights:
    def __init__(self, base: Path, adapter: Path | None = None) -> None:
        self.config = SimpleNamespace(**json.loads((base / "config.json").read_bytes()))
        self._file, self._adapter = base / BASE_WEIGHTS, load_file(adapter) if adapter else {}
        with safe_open(self._file, "numpy") as file:
            self._names = set(file.keys())

    def has(self, name: str) -> bool:
        return self._stored_name(name) in self._names

    def stored(self, name: str) -> Floats:
        with safe_open(self._file, "numpy") as file:  # Kept open, all of it would stay in memory.
            weights: Floats = file.get_tensor(self._stored_name(name)).astype("f4", copy=False)
        return weights

    def merged(self, layer: str) -> Floats:
        weight = self.stored(f"{layer}.weight")
        down, up = (self._adapter.get(f"base_model.model.{layer}.lora_{s}.weight") for s in "AB")
        if down is not None and up is not None:
            weight += _LORA_SCALE * up.astype("f4") @ down.astype("f4")
        return weight

    def _stored_name(self, name: str) -> str:
        """A BART that was saved without its output layer lacks the prefix."""
        return name if name in self._names else name.removeprefix("model.")
