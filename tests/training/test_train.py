"""A tiny model down the production path: train, convert, serve, score."""

import json
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file

from schemas.errors import GistlineError
from tests.support import run, write_lines
from training import loop
from training.recipes import RECIPES
from training.titles.evaluate import evaluate_titles, rouge
from training.titles.train import train_titles


@pytest.fixture
def train(issues, tiny_bart):
    recipe = replace(RECIPES["bart-lora"], base_model=str(tiny_bart), learning_rate=1e-2)

    def train(out, files=(issues,), **options):
        return train_titles(list(files), out, "tiny", recipe, max_pairs=99, **options)

    return train


def test_a_tiny_model_learns_its_examples_and_is_served(train, issues, out):
    train(out, epochs=150)
    (scores,) = evaluate_titles([issues], [out])
    assert scores["model"].startswith("tiny@1+")
    assert scores["rouge2"] > 85


def test_a_run_that_is_resumed_ends_with_the_same_weights(train, tmp_path, monkeypatch):
    train(tmp_path / "straight", epochs=3)
    save = loop.save_checkpoint

    def save_then_die(path, state, *rest):
        save(path, state, *rest)
        if state.step == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "_SECONDS_PER_CHECKPOINT", 0)
    monkeypatch.setattr(loop, "save_checkpoint", save_then_die)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "resumed", epochs=3)
    with pytest.raises(GistlineError, match="other data or settings"):
        train(tmp_path / "resumed", epochs=3, seed=1)
    train(tmp_path / "resumed", epochs=3)  # From the start, it would die at step 3 again.

    straight, resumed = (
        load_file(tmp_path / name / "adapter_model.safetensors") for name in ("straight", "resumed")
    )
    torch.testing.assert_close(resumed, straight, rtol=0, atol=0)


def test_the_command_stops_at_its_time_limit_and_saves_half_precision(issues, tiny_bart, out):
    options = ["--base-model", tiny_bart, "--epochs", 5000, "--max-minutes", 0.005]
    run("train", "titles", issues, "--recipe", "bart-lora", "--out", out, *options)
    assert 0 < json.loads((out / "manifest.json").read_text())["training"]["steps"] < 10_000
    assert {t.dtype for t in load_file(out / "adapter_model.safetensors").values()} == {torch.half}
    (scores,) = json.loads(run("evaluate", "titles", issues, "--model", out, "--json").stdout)
    assert scores["issues"] == 24


def test_too_little_data_is_reported(train, out, tmp_path):
    file = write_lines(tmp_path / "few.jsonl", {"id": 1, "title": "Bug", "body": "Broken."}, b"{")
    with pytest.raises(GistlineError, match="Too little to train on"):
        train(out, files=[file])


def test_rouge_matches_an_example_worked_out_by_hand():
    # First pair: 2 of 3 and 2 of 4 words, F1 = 4/7; 1 of 2 and 1 of 3 bigrams, F1 = 2/5.
    # The second has no title and scores 0.
    scores = rouge(["Export drops images", ""], ["PDF export drops image", "Anything"])
    assert scores == {"rouge1": 28.57, "rouge2": 20.0, "rougeL": 28.57}
