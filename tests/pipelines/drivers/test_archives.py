"""Backfills of large and repeated input, with the lead-sentence model."""

import json
import signal
import subprocess

import pytest

from gistline.model_server.manifest import read_manifest
from gistline.pipelines.drivers.backfill import backfill
from gistline.pipelines.monitoring.estimate import Estimate
from gistline.pipelines.settings import Settings
from tests.faults.fragile import lead_model
from tests.support import (
    BODY,
    BUSES,
    GISTLINE,
    OTHER_BODY,
    all_rows,
    comment,
    current,
    eventually,
    run,
    write_lines,
)

GOOD = "PDF export drops the images inside tables"


@pytest.fixture
def fill(tmp_path, out):
    models = {name: lead_model(tmp_path / name) for name in ("old", "new")}
    read_manifest(models["new"]).model_copy(update={"version": 2}).write(models["new"])

    def fill(*issues, model="old", redo=False, **options):
        settings = Settings(out, models=(models[model],), **options)
        return backfill("issues", [write_lines(tmp_path / "in", *issues)], settings, redo=redo)

    return fill


def bodies(asked):
    return [
        body for request in asked if "server should" not in (body := json.loads(request)["body"])
    ]


def test_a_newer_export_costs_only_its_new_and_changed_issues(fill, asked):
    fill({"id": 1, "body": BODY, "title": GOOD}, {"id": 2, "body": "It was slow once."})
    asked.clear()
    fill(
        {"id": 1, "body": BODY, "title": GOOD, "project": "notes"},
        {"id": 2, "body": OTHER_BODY},
        {"id": 3, "body": BUSES},
    )
    assert bodies(asked) == [OTHER_BODY, BUSES]


def test_a_newer_model_redoes_the_rest_only_on_request_and_only_once(fill, out, asked):
    issue = {"id": 1, "body": BODY, "updated_at": 5}
    fill(issue)
    fill(issue, model="new")
    assert len(bodies(asked)) == 1
    for _ in range(2):
        fill(issue, issue, model="new", redo=True)
    assert len(bodies(asked)) == len(all_rows(out, "titles")) == 2
    assert current(out, "titles")["1"]["model"].startswith("lead@2")


def test_another_quality_is_redone_like_another_model(fill, asked):
    for redo in (False, True, True):
        fill({"id": 1, "body": BODY})
        fill({"id": 1, "body": BODY}, quality="best", redo=redo)
    qualities = [json.loads(request)["quality"] for request in asked if BODY.encode() in request]
    assert qualities == ["balanced", "best"]


def test_a_newer_model_redoes_threads_too(tmp_path, out):
    file = write_lines(tmp_path / "in", comment(1, BUSES, 3))
    for recipe in ("most-liked", "lead"):
        run("train", "threads", file, "--recipe", recipe, "--out", tmp_path / recipe)
    for recipe, redo in (("most-liked", False), ("lead", False), ("lead", True), ("lead", True)):
        backfill("threads", [file], Settings(out, models=(tmp_path / recipe,)), redo=redo)
    rows = sorted(all_rows(out, "summaries"), key=lambda row: row["revision"])
    assert [row["model"].split("@")[0] for row in rows] == ["most-liked", "lead"]


def test_only_poor_titles_get_a_suggestion_until_the_others_are_asked_for(fill, out, asked):
    issues = {"id": 1, "body": BODY, "title": GOOD}, {"id": 2, "body": OTHER_BODY, "title": "Help"}
    for _ in range(2):
        fill(*issues, only_poor_titles=True)
    assert (bodies(asked), len(all_rows(out, "titles"))) == ([BODY, OTHER_BODY], 2)
    spared = current(out, "titles")["1"]
    assert (spared["status"], spared["reason"]) == ("skipped", "the original title has no problem")
    assert (spared["title"], spared["advice"]) == (None, "keep")
    fill(*issues)
    assert (bodies(asked)[2:], current(out, "titles")["1"]["status"]) == ([BODY], "ok")


def test_a_title_and_its_advice_follow_the_original(fill, out):
    rows = []
    for original in ("[export] Help", "pdf: Help", "Help", GOOD):
        fill({"id": 1, "body": BODY, "title": original})
        rows.append(current(out, "titles")["1"])
    title = rows[-1]["title"]
    assert [row["title"] for row in rows] == [f"[export] {title}", f"pdf: {title}", title, title]
    assert [row["advice"] for row in rows] == ["review", "review", "review", "keep"]


def test_a_killed_backfill_resumes_without_its_finished_shards(tmp_path, out):
    count = 45_000  # The first shard ends in a reject, and most of the rest are quick skips.
    issues = [{"id": n % 2_000, "body": f"Step {n % 2_000} fails."} for n in range(count)]
    file = write_lines(tmp_path / "in", b"{broken", *issues)
    arguments = ["backfill", "issues", file, "--out", out, "--model", lead_model(tmp_path / "lead")]
    with subprocess.Popen([*GISTLINE, *map(str, arguments)]) as process:
        eventually(lambda: len(list(out.glob("rejects/*.parquet"))) > 1)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    said = run(*arguments).stderr
    resumed = int(said.split("Resuming after ")[1].split()[0].replace(",", ""))
    assert resumed >= 20_000
    assert f"Done: {count + 1 - resumed:,} record" in said
    assert len(all_rows(out, "titles")) == len(current(out, "titles")) == 2_000
    assert len(all_rows(out, "rejects")) == 1


def test_an_output_folder_inside_the_input_is_not_read(tmp_path):
    model, folder = lead_model(tmp_path / "lead"), tmp_path / "exports"
    folder.mkdir()
    write_lines(folder / "in", {"id": 1, "body": BODY})
    settings = Settings(folder / "out", models=(model,))
    assert [backfill("issues", [folder], settings).records for _ in range(2)] == [1, 1]


def test_an_export_and_a_later_webhook_are_one_issue(tmp_path, out, kafka, topics, send, server):
    url = "https://github.com/acme/notes/issues/7"
    (tmp_path / "in.csv").write_text(f'url,title,body,updated\n{url},Bug,"{BODY}",2026-01-01\n')
    run("backfill", "issues", tmp_path / "in.csv", "--out", out, "--server", server)
    issue = {"number": 7, "html_url": url, "title": GOOD, "body": BODY, "updated_at": "2026-01-02"}
    run("publish", "issues", tmp_path / "in.csv", *kafka)
    send(
        topics.issues, {"issue": issue, "repository": {"full_name": "acme/notes"}}, b"acme/notes#7"
    )
    run("stream", *kafka, "--out", out, "--server", server, "--until-caught-up")
    rows = sorted(all_rows(out, "titles"), key=lambda row: row["revision"])
    assert [(r["issue_id"], r["original_title"]) for r in rows] == [
        ("acme/notes#7", t) for t in ("Bug", GOOD)
    ]


def test_evaluate_reads_exports_with_the_same_options(tmp_path):
    (tmp_path / "in.csv").write_text(f"key;title;Bericht\nA-1;{BODY};{BODY}\n")
    options = ["--map", "body=Bericht", "--model", lead_model(tmp_path / "lead")]
    assert "100.0" in run("evaluate", "titles", tmp_path / "*.csv", *options).stdout


def test_the_time_left_follows_from_the_pace_so_far(monkeypatch):
    monkeypatch.setattr("time.monotonic", lambda: 0)
    estimate = Estimate("Titles", lambda waiting: 1 - waiting / 100)
    monkeypatch.setattr("time.monotonic", lambda: 2_400)
    assert estimate.time_left(75) == (7_200, "Titles: 25%, about 2 h 0 min left.")
    assert estimate.time_left(100) is None
