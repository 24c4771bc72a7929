"""Train each part on a tiny base model, and serve what it learned."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from gistline.model_server.engines import shipped_model
from gistline.model_server.judge.network import judge_for
from gistline.model_server.judge.questions import Case
from gistline.model_server.manifest import fingerprint, read_manifest
from gistline.model_server.networks.judge import JudgeNetwork
from gistline.model_server.networks.weights import load_weights
from gistline.model_server.points.brief import NO_POINT, Brief
from gistline.model_server.points.writer import PointWriter
from gistline.model_server.remembering import TimeSlice
from gistline.training.parts import train_part
from gistline.training.points.corpus.labels import invented_groups
from gistline.training.points.lessons import judge_lessons, point_lessons, read_labelled
from gistline.training.run import Run
from tests.support import run, write_lines
from tests.tiny import HEADLINE, ISSUES, VIEWS

BUSES, SHOPS = VIEWS[:2]


def debate(number):
    comments = [
        {"id": 1, "text": BUSES, "side": 0, "labels": {"insult": 0}},
        {"id": 2, "text": SHOPS, "side": 1, "labels": {"insult": 1}},
    ]
    return {"thread_id": number, "title": HEADLINE, "sides": [BUSES, SHOPS], "comments": comments}


@pytest.fixture(scope="module")
def judged(tiny_recipe, tmp_path_factory):
    folder = tmp_path_factory.mktemp("judged")
    file = write_lines(folder / "debates.jsonl", *map(debate, range(10)))
    train_part([file], folder / "model", Run("judge", tiny_recipe("judge", epochs=40)))
    return folder / "model"


def test_a_judge_learns_its_labels(judged):
    cases = [Case(HEADLINE, text, claim) for text in (BUSES, SHOPS) for claim in ("", BUSES)]
    polite, own, rude, other = judge_for(judged, "en").verdicts(cases, TimeSlice())
    assert polite.insult < 0.2 < 0.8 < rude.insult
    assert min(own.supports, other.opposes) > 0.8


def test_the_rest_of_the_model_is_the_shipped_one(judged):
    shipped = shipped_model("threads")
    assert fingerprint(judged / "writer") == fingerprint(shipped / "writer")
    assert fingerprint(judged / "judge") != fingerprint(shipped / "judge")
    assert fingerprint(judged) != fingerprint(shipped)
    assert read_manifest(judged / "judge").data["files"] == ["debates.jsonl"]


@pytest.mark.parametrize("repeats", [1, 9, 60])
def test_transformers_the_trained_network_and_the_graph_agree(judged, repeats):
    network = JudgeNetwork(Path(read_manifest(judged / "judge").base_model), 16).eval()
    judge, case = judge_for(judged, "en"), Case(HEADLINE, f"{SHOPS} " * repeats, BUSES)
    ids = torch.tensor([judge.tokenizer.ids(case)])
    padded = torch.nn.functional.pad(ids, (0, 5))
    with torch.no_grad():
        untrained = network(padded, padded > 0)[:, :3]
        torch.testing.assert_close(untrained, network.adapted(ids).logits, atol=1e-4, rtol=0)
        load_weights(network, judged / "judge")
        (logits,) = network(padded, padded > 0)
    expected = torch.cat([logits[:3].softmax(0), logits[3:].sigmoid()])
    np.testing.assert_allclose(judge.verdicts([case], TimeSlice())[0], expected, atol=0.06)


def test_a_writer_learns_from_points_and_gists(tiny_recipe, tmp_path):
    threads = [
        {"thread_id": n, "comments": [{"id": 1, "text": issue["body"], **label}]}
        for n, issue in enumerate(ISSUES)
        for label in [{"point": issue["title"]} if n % 2 else {"gists": [issue["title"], "No."]}]
    ]
    chat = [
        {"thread_id": f"chat {n}", "comments": [{"id": 1, "text": "Hi!", "point": ""}]}
        for n in range(4)
    ]
    file, out = write_lines(tmp_path / "points.jsonl", *threads, *chat), tmp_path / "model"
    train_part([file], out, Run("writer", tiny_recipe("writer", epochs=150)))
    briefs = [Brief.of(None, None, text) for text in ("Hi!", *(issue["body"] for issue in ISSUES))]
    nothing, *written = PointWriter(out / "writer").drafts(briefs, TimeSlice())
    pairs = zip(written, ISSUES, strict=True)
    assert sum(own.drafts[0].text == issue["title"] for own, issue in pairs) >= 18
    assert max(own.doubt for own in written) < 0.2 < 0.8 < nothing.doubt
    assert NO_POINT not in [draft.text for draft in nothing.drafts]


def test_an_excluded_comment_teaches_nothing_and_a_bad_label_is_named(tmp_path, caplog):
    comments = [
        {"id": 1, "text": BUSES, "point": BUSES, "labels": {"alone": 1}, "quotable": False},
        {"id": 2, "parent_id": 1, "text": SHOPS, "point": "Shops will suffer."},
    ]
    bad = {"thread_id": 2, "comments": [{"id": 1, "text": BUSES, "labels": {"insult": 7}}]}
    file = write_lines(tmp_path / "in.jsonl", {"thread_id": 1, "comments": comments}, bad)
    threads = read_labelled([file])
    assert point_lessons(threads) == [("1", ("", "", SHOPS), "Shops will suffer.")]
    assert judge_lessons(threads) == []
    assert "in.jsonl:2: comments: 0: labels: insult" in caplog.text


def test_threads_without_labels_are_refused(tmp_path, out):
    file = write_lines(tmp_path / "in.jsonl", *map(debate, range(3)))
    refusal = run("train", "threads", file, "--recipe", "writer", "--out", out, status=1)
    assert "comments have `point` or `gists`, and the input has 0" in refusal.stderr


@pytest.mark.parametrize(
    ("name", "languages"),
    [("invented", {"en", "es", "ko"}), ("wrongdoing", {"en"}), ("forums", {"es"})],
)
def test_the_bundled_labels_name_only_comments_of_their_group(name, languages):
    groups = list(invented_groups(name))
    assert {group.lang for group in groups} == languages
    for group in groups:
        named = {key for c in group.comments for key in (*c.same, *c.agree, *c.oppose)}
        assert named <= {comment.id for comment in group.comments}


def test_evaluate_reports_sides_where_comments_have_one(tmp_path):
    comments = [
        {
            "id": 1,
            "text": "The bus lane is a good plan that will speed up the buses.",
            "side": "for",
        },
        {
            "id": 2,
            "text": "The bus lane is a bad plan that will ruin the shops.",
            "side": "against",
        },
    ]
    events = ({"type": "comment", "thread_id": 1, "comment_id": c["id"], **c} for c in comments)
    article = {"type": "article", "thread_id": 1, "title": HEADLINE}
    file = write_lines(tmp_path / "in.jsonl", article, *events)
    (row,) = json.loads(run("evaluate", "threads", file, "--json").stdout)
    assert (row["points"], row["sides"]["cited"], row["sides"]["both_sides"]) == (1, 100, 100)
