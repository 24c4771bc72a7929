"""Whole cycles with tiny models."""

import json
import logging
from dataclasses import replace
from random import Random

import pytest
from prometheus_client.parser import text_string_to_metric_families

from gistline.model_server.engines import proven_engine, shipped_model
from gistline.model_server.manifest import fingerprint, read_manifest
from gistline.model_server.versions import Versions, seed_repository
from gistline.training import loop
from gistline.training.refit import cycle
from gistline.training.refit.catalogue import list_versions, roll_back
from gistline.training.refit.cycle import refit
from gistline.training.refit.lock import refit_lock
from gistline.training.refit.settings import Refit
from gistline.training.run import Run
from gistline.training.threads.train import train_threads
from tests.support import holds, run, write_lines
from tests.tiny import HEADLINE, VIEWS


def fates(repository, task="titles"):
    return [(v["version"], v["fate"]) for v in list_versions(repository, task)]


def metric(repository, name, **labels):
    families = text_string_to_metric_families((repository / "refit-titles.prom").read_text())
    samples = [sample for family in families for sample in family.samples]
    wanted = f"gistline_refit_{name}", {"task": "titles", **labels}
    (value,) = (sample.value for sample in samples if (sample.name, sample.labels) == wanted)
    return value


def test_good_titles_go_live_once_and_spoiled_ones_never(settings_for, archive, repository):
    outcome = refit(settings_for(archive))
    assert outcome.ending == "promoted", outcome.reason
    assert (outcome.examples["training"], outcome.examples["held_out"]) == (88, 22)
    assert metric(repository, "outcome", outcome="promoted") == 1
    assert metric(repository, "live_version") == 2
    assert not holds(repository, "Ever since")
    assert refit(settings_for(archive)).ending == "too_little_data"

    def scrambled(issue):
        words = issue["title"].split()
        title = " ".join(Random(issue["id"]).sample(words, len(words)))
        return issue | {"id": f"new-{issue['id']}", "title": title}

    outcome = refit(settings_for(list(map(scrambled, archive)), epochs=10))
    assert (outcome.ending, outcome.version) == ("refused", 3)
    assert "regression set" in outcome.reason
    assert metric(repository, "check_passed", check="regression_loss") == 0
    repeated = [issue | {"title": "The editor crashes when I open a note"} for issue in archive]
    assert refit(settings_for(repeated, min_new=0)).ending == "too_little_data"
    assert fates(repository) == [(1, "retired"), (2, "live"), (3, "refused")]
    assert list_versions(repository)[2]["reason"] == outcome.reason

    # What was rolled back is not trained and promoted again from the same data.
    assert roll_back(repository) == ("titles", 2, 1)
    assert refit(settings_for(archive)).ending == "too_little_data"


def test_a_cycle_that_dies_at_any_step_leaves_a_live_model_and_resumes(
    settings_for, archive, repository, monkeypatch, caplog
):
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(loop, "_SECONDS_PER_CHECKPOINT", 1)
    settings = settings_for(archive[:100])
    steps = [(loop, "save_checkpoint"), (cycle, "try_both"), (cycle, "sync"), (Versions, "promote")]
    for owner, name in steps:
        with monkeypatch.context() as patch:

            def then_die(*arguments, step=getattr(owner, name)):  # noqa: B008
                step(*arguments)
                raise KeyboardInterrupt

            patch.setattr(owner, name, then_die)
            with pytest.raises(KeyboardInterrupt):
                refit(settings)
        live = Versions(repository, "titles").live()
        assert proven_engine(live).label.startswith(f"bart-lora@{1 + (name == 'promote')}+")
        assert metric(repository, "outcome", outcome="failed") == 1
        settings = settings_for(archive)  # More has come since.
    assert caplog.text.count("Resuming after step") == 1
    assert read_manifest(live).data["training"] == 80
    assert refit(settings).ending == "too_little_data"
    assert fates(repository) == [(1, "retired"), (2, "live")]


def test_a_rollback_during_a_cycle_is_not_undone(
    settings_for, archive, repository, add_version, monkeypatch
):
    add_version(2)
    verdict = cycle.verdict
    monkeypatch.setattr(cycle, "verdict", lambda checks: roll_back(repository) and verdict(checks))
    assert "no longer live" in refit(settings_for(archive)).reason
    assert fates(repository) == [(1, "live"), (2, "retired"), (3, "refused")]


def test_threads_go_through_the_same_cycle(tiny_recipe, tmp_path):
    def threads(name, numbers):
        lines = [
            {
                "thread_id": number,
                "title": HEADLINE,
                "comments": [
                    {"id": n, "text": text, "likes": 300 * (n == 2)}
                    for n, text in enumerate([*VIEWS, f"Route {number} stops at my door."])
                ],
            }
            for number in numbers
        ]
        return write_lines(tmp_path / name, *lines)

    recipe = tiny_recipe("bart-social", epochs=1, learning_rate=0)
    short = recipe.design.tokenization.model_copy(update={"target_tokens": 30})
    recipe = replace(recipe, design=recipe.design.model_copy(update={"tokenization": short}))
    archive, repository = threads("archive.jsonl", range(20)), tmp_path / "models"
    train_threads([archive], tmp_path / "first", Run("bart-social", recipe))
    seed_repository(repository, [tmp_path / "first"])
    regression = (str(threads("regression.jsonl", range(50, 54))),)
    outcome = refit(
        Refit("threads", (str(archive),), repository, regression=regression, learning_rate=0.01)
    )
    checks = {check["name"]: check for check in outcome.checks}
    assert checks["regression_loss"]["candidate"] < checks["regression_loss"]["live"]
    passed = all(check["passed"] for check in checks.values())
    assert fates(repository, "threads")[1] == (2, "live" if passed else "refused")
    candidate = Versions(repository, "threads").history()[1].folder
    assert read_manifest(candidate).design == recipe.design


def test_an_empty_folder_starts_with_the_shipped_models_and_has_one_refit(archive, tmp_path):
    models, few = tmp_path / "models", write_lines(tmp_path / "few.jsonl", *archive[:5])
    with refit_lock(models):
        refused = run("refit", "titles", few, "--models", models, status=1)
    assert "Another refit is running" in refused.stderr
    result = run("refit", "titles", few, "--models", models, "--json")
    assert "5 of 5 usable examples are new, and it takes 100" in result.stderr
    assert json.loads(result.stdout)["ending"] == "too_little_data"
    for task in ("titles", "threads"):
        assert fingerprint(models / task / "1") == fingerprint(shipped_model(task))
    assert "titles 1: live" in run("models", "list", "--models", models).stdout
    assert "no earlier" in run("models", "rollback", "--models", models, status=1).stderr
