"""How a model is made: its design, its data and its schedule."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from gistline.model_server.design import Design
from gistline.schemas.inference import Task


@dataclass(frozen=True)
class Schedule:
    learning_rate: float
    batch_size: int
    epochs: int
    max_steps: int | None = None
    """End here, though the passes are not complete."""
    accumulation: int = 1
    """Batches whose gradients add up to one step."""
    warmup_share: float = 0.03
    encoder_rate_and_warmup: tuple[float, float] | None = None
    """For a pretrained encoder under a new decoder, which must learn faster than it."""
    label_smoothing: float = 0.0
    weight_decay: float = 0.0
    max_gradient_norm: float = 1.0
    steps_per_validation: int = 500
    in_order: bool = False
    """Take the examples roughly as they are given, so that a time limit cuts off the last."""

    def with_epochs(self, epochs: int | None) -> "Schedule":
        """Passes that are asked for are made whole. None changes nothing."""
        return replace(self, epochs=epochs, max_steps=None) if epochs else self


@dataclass(frozen=True)
class Recipe:
    task: Task
    design: Design
    schedule: Schedule | None = None
    """None if there is nothing to train."""
    trains: Literal["network", "ranker", "part"] = "network"
    """A part is one of `model_server.parts`, and has its name."""
    base_model: str = ""
    pair_filter: Literal["supported", "itape"] = "itape"
    max_pairs: int | None = None
    validation_pairs: int = 240
    primed: bool = False
    """Start a new decoder from the weights of `training.priming`, and not at random."""


def with_architecture(recipe: Recipe, **changes: Any) -> Recipe:
    architecture = recipe.design.architecture.model_copy(update=changes)
    return replace(recipe, design=recipe.design.model_copy(update={"architecture": architecture}))


def with_tokenization(recipe: Recipe, **changes: Any) -> Recipe:
    tokenization = recipe.design.tokenization.model_copy(update=changes)
    return replace(recipe, design=recipe.design.model_copy(update={"tokenization": tokenization}))
