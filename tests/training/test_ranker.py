import numpy as np
import pytest
import torch

from gistline import GistlineError, suggest_titles
from gistline.model_server.manifest import read_manifest
from gistline.model_server.titles.ranking.salience import (
    SALIENCE_FILE,
    SHAPES,
    Salience,
    log_odds,
    stack,
)
from gistline.model_server.titles.ranking.word_features import word_features
from tests.support import BODY, OTHER_BODY
from tests.tiny import ISSUES, issue_about


def test_numpy_on_one_body_gives_what_torch_gives_on_a_padded_batch():
    rng = np.random.default_rng(0)
    weights = {name: rng.normal(0, 0.1, shape).astype(np.float32) for name, shape in SHAPES.items()}
    bodies = [word_features(body, body) for body in (OTHER_BODY, BODY * 3)]

    alone = stack(bodies[:1])
    served = log_odds(np, weights, alone, weights["embedding"][alone.buckets_BW4])
    batch = stack(bodies)._make(map(torch.from_numpy, stack(bodies)))
    tensors = {name: torch.from_numpy(weight) for name, weight in weights.items()}
    trained = log_odds(torch, tensors, batch, tensors["embedding"][batch.buckets_BW4])
    words = len(OTHER_BODY.split())
    assert served[0, :words] == pytest.approx(trained[0, :words].numpy(), abs=1e-4)


def test_a_ranker_learns_where_the_title_words_stand_and_stays_with_its_model(train, tmp_path):
    network = train("itape", tmp_path / "network", schedule={"epochs": 30})
    ranked = train("ranker", tmp_path / "ranked", schedule={"epochs": 30}, start=network)
    body = issue_about("printer", "crashes")["body"]
    odds = Salience(ranked / SALIENCE_FILE).of_words(body, body)
    assert {word for word, x in odds.items() if x > 0} == {"the", "update", "printer", "crashes"}
    before, after = (suggest_titles([ISSUES[0]["body"]], model=m)[0] for m in (network, ranked))
    assert before["confidence"] != after["confidence"]
    assert before["model"] != after["model"]

    later = train("itape", tmp_path / "later", start=ranked)
    assert (later / SALIENCE_FILE).read_bytes() == (ranked / SALIENCE_FILE).read_bytes()
    assert read_manifest(later).training["ranker"] == read_manifest(ranked).training["ranker"]


def test_a_ranker_needs_a_model(train, out):
    with pytest.raises(GistlineError, match="Name that model with --from"):
        train("ranker", out)


def test_a_damaged_ranker_is_named(tmp_path):
    (tmp_path / SALIENCE_FILE).write_bytes(b"cut short")
    with pytest.raises(GistlineError, match=f"Cannot load .*{SALIENCE_FILE}"):
        Salience(tmp_path / SALIENCE_FILE)
