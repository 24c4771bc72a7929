import pytest

from model_server.conversion import exported, exported_judge
from model_server.parts import PARTS, part_of
from training.run import Run
from training.titles.train import train_titles


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    """It starts with the shipped parts, which take long to convert."""
    models = tmp_path / "cache" / "models"
    models.mkdir(parents=True)
    for part in PARTS:
        convert = exported if part == "writer" else exported_judge
        done = convert(part_of(tmp_path, part))
        (models / done.name).symlink_to(done)
    monkeypatch.setenv("GISTLINE_CACHE", str(models.parent))


@pytest.fixture
def train(issues, tiny_recipe):
    def train(name, out, files=(issues,), folds=None, schedule=None, **options):
        recipe = tiny_recipe(name, **schedule or {"epochs": 1})
        train_titles(list(files), out, Run(name, recipe, **options), folds)
        return out

    return train
