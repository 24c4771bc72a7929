"""One use of a recipe."""

from dataclasses import dataclass
from pathlib import Path

from gistline.training.recipe import Recipe


@dataclass(frozen=True)
class Run:
    name: str
    recipe: Recipe
    max_minutes: float | None = None
    seed: int = 0
    share: float = 1.0
    """How much of the training and the validation pairs to use."""
    start: Path | None = None
    """The model to go on from."""
