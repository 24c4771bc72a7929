"""A tiny, untrained title model as version 1, and issues that it can learn to title."""

import shutil
from itertools import product
from random import Random

import pytest

from gistline.model_server.versions import seed_repository
from gistline.training.parts import train_part
from gistline.training.refit.settings import Refit
from gistline.training.run import Run
from gistline.training.titles.train import train_titles
from tests.support import write_lines
from tests.tiny import FAULTS, PARTS


def _issues():
    cases = [case for case in product(PARTS, FAULTS, PARTS) if case[0] != case[2]]
    Random(0).shuffle(cases)
    return [
        {
            "id": number,
            "created_at": 1_700_000_000 + number,
            "title": f"The {part} {fault} after an update in the {place}",
            "body": f"Ever since the last update the {part} {fault} when I open a long note in "
            f"the {place}.",
        }
        for number, (part, fault, place) in enumerate(cases)
    ]


@pytest.fixture(scope="session")
def archive():
    return _issues()[10:]


@pytest.fixture(scope="session")
def regression(tmp_path_factory):
    return write_lines(tmp_path_factory.mktemp("regression") / "issues.jsonl", *_issues()[:10])


@pytest.fixture(scope="session")
def untrained(tiny_recipe, issues, tmp_path_factory):
    """Its checker likes these titles. The shipped one would prefer the body's sentence."""
    writer, ranked, checked = (tmp_path_factory.mktemp("untrained") for _ in range(3))
    train_titles([issues], writer, Run("bart-lora", tiny_recipe("bart-lora", learning_rate=0)))
    train_titles([issues], ranked, Run("ranker", tiny_recipe("ranker"), start=writer))
    graded = (own | {"grades": {own["title"]: "good", own["body"]: "vague"}} for own in _issues())
    file = write_lines(tmp_path_factory.mktemp("graded") / "issues.jsonl", *graded)
    train_part([file], checked, Run("checker", tiny_recipe("checker", epochs=10)))
    (checked / "checker").rename(ranked / "checker")
    return ranked


@pytest.fixture(autouse=True)
def _own_cache():
    """These share the user's cache, which holds Triton and the converted embedder."""


@pytest.fixture
def repository(untrained, tmp_path):
    seed_repository(tmp_path / "models", [untrained])
    return tmp_path / "models"


@pytest.fixture
def settings_for(repository, regression, tmp_path):
    def settings_for(issues, **changes):
        file = write_lines(tmp_path / "archive.jsonl", *issues)
        quick = {"regression": (str(regression),), "learning_rate": 0.01, "epochs": 30}
        return Refit("titles", (str(file),), repository, **quick | changes)

    return settings_for


@pytest.fixture
def add_version(repository):
    """Copies version 1, as a user might."""

    def add_version(number, task="titles", damaged=False):
        staged = shutil.copytree(repository / task / "1", repository.parent / "staged")
        manifest = staged / "manifest.json"
        manifest.write_text(manifest.read_text().replace('"version": 1', f'"version": {number}'))
        if damaged:
            (staged / "adapter_model.safetensors").write_bytes(b"cut short")
        return staged.rename(repository / task / str(number))

    return add_version
