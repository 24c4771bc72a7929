"""Train the checker on a tiny base model, and serve what it learned."""

import random
from pathlib import Path

import numpy as np
import pytest
import torch

from gistline.model_server.engines import shipped_model
from gistline.model_server.manifest import ADAPTER_FILE, fingerprint, read_manifest
from gistline.model_server.networks.checker import CheckerNetwork
from gistline.model_server.networks.weights import load_weights
from gistline.model_server.titles.checking.checker import checker_for
from gistline.model_server.titles.checking.grades import Packer
from gistline.schemas.errors import GistlineError
from gistline.training.parts import train_part
from gistline.training.run import Run
from gistline.training.titles.corpus.spoiling import spoiled
from tests.support import write_lines
from tests.tiny import ISSUES

BODY, TITLE = ISSUES[0]["body"], ISSUES[0]["title"]


@pytest.fixture(scope="module")
def checked(tiny_recipe, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checked")
    graded = [own | {"grades": {own["title"]: "good", "The": "garbled"}} for own in ISSUES]
    file = write_lines(folder / "graded.jsonl", *graded)
    train_part([file], folder / "model", Run("checker", tiny_recipe("checker", epochs=60)))
    return folder / "model"


def test_it_learns_its_grades_and_the_writer_stays_the_shipped_one(checked):
    cut, whole = checker_for(checked).grades(BODY, ["The", TITLE])
    assert min(cut.garbled, whole.good) > 0.7
    shipped = shipped_model("titles")
    assert (checked / ADAPTER_FILE).read_bytes() == (shipped / ADAPTER_FILE).read_bytes()
    assert fingerprint(checked) != fingerprint(shipped)


def test_the_trained_network_and_the_graph_agree(checked):
    base, titles = Path(read_manifest(checked / "checker").base_model), [TITLE, "The", BODY]
    network, packer = CheckerNetwork(base, 16).eval(), Packer(base)
    load_weights(network, checked / "checker")
    with torch.no_grad():  # The longer pack makes the first one padded.
        logits = network.grade(packer.packs(BODY, titles) + packer.packs(BODY * 9, titles))
    served = checker_for(checked).grades(BODY, titles)
    np.testing.assert_allclose(served, logits[:3].softmax(1), atol=0.06)


def test_a_bad_grade_is_named_and_too_few_are_refused(tiny_recipe, tmp_path, out, caplog):
    file = write_lines(tmp_path / "in.jsonl", ISSUES[0], ISSUES[1] | {"grades": {"A": "superb"}})
    with pytest.raises(GistlineError, match="2 issues with `grades`, and the input has 0"):
        train_part([file], out, Run("checker", tiny_recipe("checker")))
    assert "in.jsonl:2: grades: Input should be 'false'" in caplog.text


def test_a_title_is_spoiled_by_flipping_swapping_and_cutting():
    title = "get_size does not return bytes instead of bits"
    assert dict(spoiled(title, "Rename set_mode", random.Random(0))).items() >= {
        ("get_size does return bytes instead of bits", "false"),
        ("get_size does not return bits instead of bytes", "false"),
        ("set_mode does not return bytes instead of bits", "false"),
    }
