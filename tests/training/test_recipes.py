"""Each recipe, tiny, down the production path: train, save, load, answer, score."""

import json
import random
import string

import pytest

from gistline import GistlineError, suggest_titles
from gistline.model_server.engines import Engine
from gistline.model_server.manifest import read_manifest
from gistline.model_server.serving.client import TritonClient
from gistline.training.titles.evaluate import evaluate_titles
from tests.faults.fragile import lead_model
from tests.support import free_port, run, triton_on, write_lines
from tests.tiny import FAULTS, ISSUES, NETWORKS, issue_about


def titled_for(name, issue):
    """iTAPE writes eight words at least. BART's titles must pass the checker, as these do not."""
    return issue | {"title": issue["title"] + ("" if "bart" in name else " in a note")}


@pytest.mark.parametrize("name", NETWORKS)
def test_a_tiny_model_learns_its_examples_and_is_served(train, name, out, tmp_path):
    file = write_lines(tmp_path / "issues.jsonl", *(titled_for(name, own) for own in ISSUES))
    train(name, out, [file], schedule={"epochs": 150 if name.startswith("bart") else 90})
    manifest = read_manifest(out)  # Which of these odd titles the checker prefers varies by CPU.
    search = manifest.design.search.model_copy(update={"rerank": False})
    manifest.design = manifest.design.model_copy(update={"search": search})
    manifest.write(out)
    (scores,) = evaluate_titles([file], [out])
    assert scores["model"].startswith(f"{name}@1+")
    assert scores["rouge2"] > 85


@pytest.mark.parametrize(
    "name", ["attsum", "attsum-small", "attsum-gru", "bart-copy", "itape", "itape-small", "nats"]
)
def test_a_token_outside_the_training_titles_is_copied(train, name, out, tmp_path):
    # No training text has a "z", so neither a word nor a piece of one with it was ever a target.
    rng = random.Random(0)
    letters = string.ascii_lowercase[:-1] + string.ascii_uppercase + string.digits
    size = 8 if name.startswith(("itape", "nats")) else 1
    parts = ["".join(rng.choices(letters, k=size)) for _ in range(200)]
    examples = [titled_for(name, issue_about(f"#{part}", rng.choice(FAULTS))) for part in parts]
    train(name, out, [write_lines(tmp_path / "names.jsonl", *examples)], schedule={"epochs": 20})
    (reply,) = suggest_titles([issue_about("#z", "crashes")["body"]], model=out)
    assert reply["reason"] is None
    assert "wanted" not in reply
    assert "#z crashes after an update" in reply["title"]


@pytest.mark.parametrize("name", ["attsum", "itape"])
def test_triton_serves_a_torch_network_as_the_engine_in_process_does(
    train, name, out, tmp_path, monkeypatch
):
    monkeypatch.delenv("GISTLINE_CACHE")  # The shared cache holds Triton.
    train(name, out, schedule={"epochs": 30})
    requests = [json.dumps({"body": issue["body"]}).encode() for issue in ISSUES[:3]]
    port, threads = free_port(), lead_model(tmp_path / "threads", "threads")
    with triton_on(port, tmp_path / "log", "--model", out, "--model", threads):
        answers = TritonClient(f"127.0.0.1:{port}", "titles", 60).answer(requests)
    assert answers == Engine(out).answer(requests)
    assert {json.loads(answer)["status"] for answer in answers} == {"ok"}


def test_the_lead_is_the_first_sentence_and_the_oracle_the_best_one(train, tmp_path):
    body = "### Describe the bug\nI use this daily. Saving loses my tags. Tags matter when saving."
    issue = {"id": 1, "title": "Saving loses tags", "body": body}
    models = [train(name, tmp_path / name) for name in ("lead", "extsen")]
    saved = tmp_path / "titles.jsonl"
    lead, oracle = evaluate_titles([write_lines(tmp_path / "one.jsonl", issue)], models, save=saved)
    line = json.loads(saved.read_text())
    assert line[lead["model"]] == "I use this daily"
    assert line[oracle["model"]] == "Saving loses my tags."


def test_the_oracle_cannot_be_served(train, issues, out, tmp_path):
    train("extsen", out)
    with pytest.raises(GistlineError, match="looking at the true title"):
        suggest_titles(["Any body at all."], model=out)
    refusal = run(
        "backfill", "issues", issues, "--out", tmp_path / "rows", "--model", out, status=2
    )
    assert "looking at the true title" in refusal.stderr


@pytest.mark.parametrize("file", ["weights.safetensors", "words.json"])
def test_a_damaged_file_of_a_model_is_named(train, out, file):
    (train("itape", out) / file).write_bytes(b"cut short")
    with pytest.raises(GistlineError, match=f"Cannot load .*{file}"):
        Engine(out)
