"""Find a recipe by its task and name."""

from gistline.schemas.errors import UsageError
from gistline.schemas.inference import Task
from gistline.training.points import recipes as parts
from gistline.training.recipe import Recipe
from gistline.training.threads import recipes as threads
from gistline.training.titles import recipes as titles

RECIPES = {"titles": titles.RECIPES, "threads": threads.RECIPES | parts.RECIPES}


def find_recipe(task: Task, name: str) -> Recipe:
    if name not in RECIPES[task]:
        raise UsageError(
            f"There is no recipe {name!r} for {task}. Choose from: {', '.join(RECIPES[task])}."
        )
    return RECIPES[task][name]
