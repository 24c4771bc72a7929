"""A refit of the default method, with the shipped judges and a small writer of the same family."""

import json
from dataclasses import replace

from gistline import summarize_thread
from gistline.model_server.manifest import fingerprint, read_manifest
from gistline.model_server.versions import Versions, seed_repository
from gistline.training.parts import train_part
from gistline.training.points.recipes import RECIPES
from gistline.training.refit.cycle import refit
from gistline.training.refit.points import PointCourse
from gistline.training.refit.settings import Refit
from gistline.training.refit.thread_harvest import example_of
from gistline.training.run import Run
from gistline.training.threads.reading import read_threads
from tests.support import holds, write_lines

KINDS = ["library", "pool", "museum", "market", "clinic"]
PLACES = [f"{side} {kind}" for side in ("north", "south", "east", "west") for kind in KINDS]


def thread(place, **label):
    text = f"Honestly the {place} should stay open because many families rely on it."
    comments = [{"id": 1, "text": text, "likes": 9, **label}]
    comments += [{"id": 2, "text": "Same."}, {"id": 3, "text": "Yes."}]
    return {"thread_id": place, "title": f"The {place} is to close", "comments": comments}


def test_the_writer_learns_and_the_gate_reads_its_points(tmp_path):
    labelled = [
        thread(place, point=f"Many families rely on the {place}.") for place in PLACES[3:-3]
    ]
    unlabelled = map(thread, PLACES[:3] + PLACES[-3:])
    archive = write_lines(tmp_path / "archive.jsonl", *labelled, *unlabelled)
    others = ["cinema", "school", "zoo", "gym"]
    regression = write_lines(tmp_path / "regression.jsonl", *map(thread, others))
    repository, small = tmp_path / "models", tmp_path / "small"
    recipe = replace(RECIPES["writer"], base_model="google/flan-t5-small")
    train_part([archive], small, Run("writer", recipe))
    seed_repository(repository, [small])
    outcome = refit(
        Refit("threads", (str(archive),), repository, regression=(str(regression),), min_new=0)
    )
    assert outcome.checks[0]["name"] == "point_quality"
    assert outcome.checks[0]["live"] > 0
    first, second = Versions(repository, "threads").history()
    assert (second.fate == "live") == all(check["passed"] for check in outcome.checks)
    changed = [
        part
        for part in ("writer", "judge", "judge-multilingual")
        if fingerprint(first.folder / part) != fingerprint(second.folder / part)
    ]
    assert changed == ["writer"]
    assert read_manifest(second.folder).version == 2
    assert not holds(repository, "families rely")
    comments = [{"id": "1", "text": thread("bakery")["comments"][0]["text"]}]
    assert summarize_thread(comments, model=second.folder)["method"] == "points"


def test_a_quotation_in_place_of_a_written_point_earns_nothing(tmp_path):
    (stored,) = read_threads([write_lines(tmp_path / "one.jsonl", thread("pool"))])
    view = {"text": "", "comment_count": 1, "like_share": 0, "minority": False, "comment_ids": []}
    reply = {
        "viewpoints": [view | {"comment_id": key} for key in "12"],
        "qualities": {"1": 0.8, "2": 0.9},
        "restatements": {"1": "the pool should stay open."},
    }
    judged = PointCourse(0, None).judge(example_of(stored), json.dumps(reply).encode())
    assert judged.scores["point_quality"] == 40
