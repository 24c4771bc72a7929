"""Save and restore a training run, as safetensors."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from gistline.schemas.errors import GistlineError

Weights = dict[str, torch.Tensor]


@dataclass
class RunState:
    run_id: str
    """A hash of the data and the settings. A checkpoint resumes only the run that wrote it."""
    step: int = 0
    examples_seen: int = 0
    seconds: float = 0.0
    best_loss: float = float("inf")
    best_step: int = 0


def save_checkpoint(
    path: Path, state: RunState, weights: Weights, best: Weights, optimizer: torch.optim.Optimizer
) -> None:
    tensors = {f"live/{name}": tensor.detach() for name, tensor in weights.items()}
    tensors |= {f"best/{name}": tensor for name, tensor in best.items()}
    for index, moments in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in moments.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_suffix(".tmp")
    save_file(tensors, staged, metadata={"state": json.dumps(asdict(state))})
    staged.replace(path)


def load_checkpoint(
    path: Path, run_id: str, weights: Weights, best: Weights, optimizer: torch.optim.Optimizer
) -> RunState:
    """Restore `weights`, `best` and `optimizer` in place."""
    with safe_open(path, "pt") as file:
        state = RunState(**json.loads(file.metadata()["state"]))
    if state.run_id != run_id:
        raise GistlineError(
            f"{path} belongs to a run with other data or settings. Repeat that run's command to "
            "resume it, or choose another --out."
        )
    moments: dict[int, Weights] = {}
    for key, tensor in load_file(path).items():
        group, name = key.split("/", 1)
        if group == "optimizer":
            index, moment = name.split("/")
            moments.setdefault(int(index), {})[moment] = tensor
        else:
            (weights if group == "live" else best)[name].data.copy_(tensor)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
    return state
