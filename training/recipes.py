"""The named ways to train a model."""

from dataclasses import dataclass

from schemas.errors import UsageError


@dataclass(frozen=True)
class Recipe:
    task: str
    base_model: str
    lora_rank: int = 16
    lora_modules: tuple[str, ...] = ("q_proj", "k_proj", "v_proj", "out_proj", "fc1", "fc2")
    learning_rate: float = 5e-4
    warmup_share: float = 0.03
    label_smoothing: float = 0.1
    batch_size: int = 16
    validation_pairs: int = 240
    steps_per_validation: int = 150


RECIPES = {
    "bart-lora": Recipe(task="titles", base_model="facebook/bart-base"),
}


def find_recipe(task: str, name: str) -> Recipe:
    names = [known for known, recipe in RECIPES.items() if recipe.task == task]
    if name not in names:
        raise UsageError(
            f"There is no recipe {name!r} for {task}. Choose from: {', '.join(names)}."
        )
    return RECIPES[name]
