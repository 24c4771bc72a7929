import pytest

from gistline.model_server.conversion import exported, exported_encoder, exported_judge
from gistline.model_server.design import EMBEDDER
from gistline.model_server.networks import seq2seq
from gistline.model_server.parts import PARTS, part_of
from gistline.training.run import Run
from gistline.training.titles.train import train_titles


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    """It starts with the shipped parts and the embedder, which take long to convert."""
    models = tmp_path / "cache" / "models"
    models.mkdir(parents=True)
    parts = [(exported if p == "writer" else exported_judge)(part_of(tmp_path, p)) for p in PARTS]
    for done in [*parts, exported_encoder(EMBEDDER)]:
        (models / done.name).symlink_to(done)
    monkeypatch.setenv("GISTLINE_CACHE", str(models.parent))


@pytest.fixture(autouse=True)
def _in_float(monkeypatch):
    """What a tiny network learns then does not depend on whether the CPU has bf16."""
    monkeypatch.setattr(seq2seq, "_cpu_has_bf16", lambda: False)


@pytest.fixture
def train(issues, tiny_recipe):
    def train(name, out, files=(issues,), folds=None, schedule=None, **options):
        recipe = tiny_recipe(name, **schedule or {"epochs": 1})
        train_titles(list(files), out, Run(name, recipe, **options), folds)
        return out

    return train
