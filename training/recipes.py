"""Find a recipe by its task and name."""

from typing import Literal

from gistline.schemas.errors import UsageError
from gistline.schemas.inference import Task
from gistline.training.points import recipes as parts
from gistline.training.recipe import Recipe
from gistline.training.threads import recipes as threads
from gistline.training.titles import recipes as titles

RECIPES = {"titles": titles.RECIPES, "threads": threads.RECIPES | parts.RECIPES}
SMALL = {"titles": titles.SMALL, "threads": threads.SMALL}

Size = Literal["full", "small"]


def sized_name(name: str, size: Size) -> str:
    """The name that a manifest records."""
    return name if size == "full" else f"{name.removesuffix('-small')}-small"


def find_recipe(task: Task, name: str) -> Recipe:
    full = name.removesuffix("-small")
    if full not in RECIPES[task]:
        raise UsageError(
            f"There is no recipe {full!r} for {task}. Choose from: {', '.join(RECIPES[task])}."
        )
    if full == name:
        return RECIPES[task][name]
    if full not in SMALL[task]:
        raise UsageError(
            f"The recipe {full!r} has one size. Leave --size out, or choose from: "
            f"{', '.join(SMALL[task])}."
        )
    return SMALL[task][full]
