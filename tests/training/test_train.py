"""The training loop and the options of `train`."""

import json
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file

from gistline.model_server.manifest import read_manifest
from gistline.schemas.errors import GistlineError, UsageError
from gistline.training import loop
from gistline.training.folds import fold_of
from gistline.training.run import Run
from gistline.training.titles.evaluate import evaluate_titles
from gistline.training.titles.recipes import RECIPES
from gistline.training.titles.train import train_titles
from tests.support import run, write_lines
from tests.tiny import ISSUES


def weights_in(folder):
    return {file.name: load_file(file) for file in folder.glob("*.safetensors")}


@pytest.mark.parametrize("name", ["bart-lora", "attsum", "nats"])
def test_a_run_that_is_resumed_ends_with_the_same_weights(train, name, tmp_path, monkeypatch):
    schedule = {"epochs": 3}
    straight = train(name, tmp_path / "straight", schedule=schedule)
    save = loop.save_checkpoint

    def save_then_die(path, state, *rest):
        save(path, state, *rest)
        if state.step == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "_SECONDS_PER_CHECKPOINT", 0)
    monkeypatch.setattr(loop, "_TRAINING_PER_SAVING", 0)
    monkeypatch.setattr(loop, "save_checkpoint", save_then_die)
    resumed = tmp_path / "resumed"
    with pytest.raises(KeyboardInterrupt):
        train(name, resumed, schedule=schedule)
    with pytest.raises(GistlineError, match="other data or settings"):
        train(name, resumed, schedule=schedule, seed=1)
    train(name, resumed, schedule=schedule)  # From the start, it would die at step 3 again.
    torch.testing.assert_close(weights_in(resumed), weights_in(straight), rtol=0, atol=0)


def test_accumulated_batches_train_as_one_large_batch_does(train, tmp_path):
    whole = train("itape", tmp_path / "a", schedule={"epochs": 3, "batch_size": 21})
    parts = train(
        "itape", tmp_path / "b", schedule={"epochs": 3, "batch_size": 7, "accumulation": 3}
    )
    torch.testing.assert_close(weights_in(parts), weights_in(whole), rtol=0, atol=2e-3)


@pytest.mark.parametrize("name", ["bart-lora", "itape"])
def test_training_goes_on_from_a_model_and_keeps_it_if_it_only_gets_worse(train, name, tmp_path):
    first = train(name, tmp_path / "first", schedule={"epochs": 5})
    better = train(name, tmp_path / "better", schedule={"epochs": 5}, start=first)
    spoiled = train(
        name, tmp_path / "spoiled", schedule={"epochs": 1, "learning_rate": 9}, start=first
    )
    before, after = read_manifest(first), read_manifest(better)
    assert after.scores["validation_loss"] < before.scores["validation_loss"]
    assert [run["model"] for run in after.training["earlier"]] == [before.label(first)]
    assert read_manifest(spoiled).training["best_step"] == 0
    torch.testing.assert_close(weights_in(spoiled), weights_in(first), rtol=0, atol=0)


def test_an_adapter_can_gain_a_copy_head_but_cannot_become_another_network(train, tmp_path):
    adapter = train("bart-lora", tmp_path / "adapter")
    assert "weights.safetensors" in weights_in(train("bart-copy", tmp_path / "copy", start=adapter))
    with pytest.raises(UsageError, match="made by the recipe 'bart-lora'"):
        train("attsum", tmp_path / "other", start=adapter)


def test_a_share_cuts_the_training_and_the_validation_pairs(train, tmp_path):
    whole, part = (read_manifest(train("itape", tmp_path / str(s), share=s)).data for s in (1, 0.6))
    assert (whole["training_pairs"], whole["validation_pairs"]) == (21, 3)
    assert (part["training_pairs"], part["validation_pairs"]) == (13, 2)


def test_each_of_five_folds_is_scored_by_the_model_that_did_not_see_it(train, issues, out):
    train("itape", out, folds=5)
    (scores,) = evaluate_titles([issues], [out])
    for fold, found in scores["folds"].items():
        held_out = sum(fold_of(issue["body"], 5) == fold for issue in ISSUES)
        assert found["issues"] == held_out
        assert read_manifest(out / f"fold-{fold}-of-5").data["issues"] == 24 - held_out
    assert sum(found["issues"] for found in scores["folds"].values()) == 24


def test_the_command_stops_at_its_time_limit_and_saves_half_precision(issues, tiny_recipe, out):
    base = tiny_recipe("bart-lora").base_model
    options = ["--base-model", base, "--epochs", 5000, "--max-minutes", 0.005]
    run("train", "titles", issues, "--recipe", "bart-lora", "--out", out, *options)
    assert 0 < json.loads((out / "manifest.json").read_text())["training"]["steps"] < 10_000
    assert {t.dtype for t in load_file(out / "adapter_model.safetensors").values()} == {torch.half}
    (scores,) = json.loads(run("evaluate", "titles", issues, "--model", out, "--json").stdout)
    assert scores["issues"] == 24


def test_a_small_size_is_recorded_and_is_only_for_the_papers_networks(issues, out):
    options = ["--size", "small", "--out", out, "--pair-filter", "supported"]
    refusal = run("train", "titles", issues, *options, status=2)
    assert "'bart-lora' has one size" in refusal.stderr
    run("train", "titles", issues, "--recipe", "nats", *options)
    manifest = json.loads((out / "manifest.json").read_text())
    assert manifest["recipe"] == "nats-small"
    assert manifest["design"]["architecture"]["short_vocabulary"] == 2_000


def test_training_ends_at_the_most_steps(train, out):
    train("itape", out, schedule={"epochs": 9, "max_steps": 3})
    assert json.loads((out / "manifest.json").read_text())["training"]["steps"] == 3


def test_the_help_names_every_recipe():
    words = (
        run("train", "--help", env={"COLUMNS": "300"}).stdout.replace(",", " ").replace(".", " ")
    )
    assert set(RECIPES) <= set(words.split())


def test_too_little_data_is_reported(train, out, tmp_path):
    file = write_lines(tmp_path / "few.jsonl", {"id": 1, "title": "Bug", "body": "Broken."}, b"{")
    with pytest.raises(GistlineError, match="Too little to train on"):
        train("bart-lora", out, [file])


def test_a_base_model_of_the_wrong_kind_is_named(issues, tiny_recipe, out, tmp_path):
    for base, message in (
        (tiny_recipe("bart-lora").base_model, "of type bart"),
        (tmp_path, "lacks"),
    ):
        recipe = replace(RECIPES["attsum"], base_model=str(base))
        with pytest.raises(GistlineError, match=message):
            train_titles([issues], out, Run("attsum", recipe))
