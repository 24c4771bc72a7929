"""Find a recipe by its task and name."""

from schemas.errors import UsageError
from schemas.inference import Task
from training.points import recipes as parts
from training.recipe import Recipe
from training.threads import recipes as threads
from training.titles import recipes as titles

RECIPES = {"titles": titles.RECIPES, "threads": threads.RECIPES | parts.RECIPES}


def find_recipe(task: Task, name: str) -> Recipe:
    if name not in RECIPES[task]:
        raise UsageError(
            f"There is no recipe {name!r} for {task}. Choose from: {', '.join(RECIPES[task])}."
        )
    return RECIPES[task][name]
