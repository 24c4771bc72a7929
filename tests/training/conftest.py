import pytest

from training.run import Run
from training.titles.train import train_titles


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GISTLINE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def train(issues, tiny_recipe):
    def train(name, out, files=(issues,), folds=None, schedule=None, **options):
        recipe = tiny_recipe(name, **schedule or {"epochs": 1})
        train_titles(list(files), out, Run(name, recipe, **options), folds)
        return out

    return train
