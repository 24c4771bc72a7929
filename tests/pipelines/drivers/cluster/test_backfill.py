"""The cluster's backfill on the local runner. `make test-cluster` runs it on real engines."""

import json

import pytest

from gistline.model_server.engines import Engine
from gistline.pipelines.drivers.backfill import backfill
from gistline.pipelines.drivers.cluster.backfill import backfill_on_cluster
from gistline.pipelines.drivers.cluster.choice import shared_folder
from gistline.pipelines.settings import Hints, Settings
from gistline.pipelines.storage.claiming import claim
from gistline.pipelines.storage.files import Disk
from gistline.pipelines.storage.folder import Folder
from gistline.pipelines.storage.shards import open_shard
from gistline.schemas.errors import BadRecordError, GistlineError, WriteError
from gistline.schemas.rows import reject
from gistline.training.refit.examples import Sources
from gistline.training.refit.issue_harvest import harvest_issues
from tests.faults.fragile import lead_model
from tests.support import (
    BODY,
    BUSES,
    OTHER_BODY,
    SHOPS,
    all_rows,
    comment,
    comparable,
    current,
    delete,
    holds,
    like,
    run,
    write_lines,
)
from tests.tiny import ISSUES


@pytest.fixture(scope="module")
def lead(tmp_path_factory):
    return lead_model(tmp_path_factory.mktemp("model") / "lead")


@pytest.fixture
def fill(tmp_path, out, lead):
    def fill(kind, *contents, shards=3, out=out):
        files = [write_lines(tmp_path / f"{n}.jsonl", *lines) for n, lines in enumerate(contents)]
        models = (lead,) if kind == "issues" else ()
        settings = Settings(out, models=models, method="extractive", shards=shards)
        if folder := shared_folder(settings):
            return backfill_on_cluster(kind, files, settings, Hints(), folder)
        return backfill(kind, files, settings)

    return fill


def test_what_is_spread_over_files_gives_one_machines_rows(fill, out, tmp_path):
    bug = {"bugs": [{"id": 7, "summary": "Export", "creation_time": "2026-01-01T00:00:00Z"}]}
    text = {"bugs": {"7": {"comments": [{"count": 0, "bug_id": 7, "text": BODY}]}}}
    inputs = {
        "issues": [[*ISSUES, {"id": 1, "body": BODY}], [{"id": 1, "body": OTHER_BODY}, b"{broken"]],
        "threads": [
            [like(1, "a"), comment(1, SHOPS, thread="u"), comment(2, SHOPS, 3, at=None)],
            [comment(1, BUSES), like(1, "a"), comment(2, SHOPS, 5, at=None), comment(3, 3)],
        ],
    }
    inputs["issues"] += [[bug], [text]]
    alone = tmp_path / "alone"
    for kind, contents in inputs.items():
        assert str(fill(kind, *contents)) == str(fill(kind, *contents, shards=None, out=alone))
    for table in ("titles", "summaries"):
        assert comparable(out, table) == comparable(alone, table)
    assert current(out, "titles")["7"]["status"] == "ok"
    assert current(out, "summaries")["t"]["total_likes"] == 6
    assert len(all_rows(out, "rejects")) == 2


def test_a_rerun_adds_no_row_and_a_deletion_leaves_no_text(fill, out, asked):
    events = [comment(1, BUSES, 3), comment(2, SHOPS, 5)]
    for shards in (3, None):  # The folder remembers them.
        fill("threads", events, shards=shards)
    assert (len(all_rows(out, "summaries")), len(asked)) == (1, 1)
    assert holds(out, SHOPS)
    fill("threads", [delete(2)])
    assert BUSES in current(out, "summaries")["t"]["summary"]
    assert not holds(out, SHOPS)


@pytest.mark.parametrize(
    "doomed",
    [("sync", "_state/staging/0"), ("move", "_state/shards/1.sqlite"), ("move", "titles/")],
)
def test_after_a_failure_at_any_step_of_the_commit_a_rerun_writes_each_row_once(
    doomed, fill, out, monkeypatch
):
    fill("issues", ISSUES[:1])
    (step, place), working = doomed, getattr(Disk, doomed[0])

    def failing(storage, *names):
        if names[-1].startswith(place):
            raise WriteError("The storage is away.")
        working(storage, *names)

    with monkeypatch.context() as patch:
        patch.setattr(Disk, step, failing)
        with pytest.raises(GistlineError, match=r"Shard \d failed: The storage is away"):
            fill("issues", ISSUES)
    fill("issues", ISSUES)
    assert sorted(r["issue_id"] for r in all_rows(out, "titles")) == sorted(i["id"] for i in ISSUES)


def test_a_folder_keeps_its_driver_its_shards_and_its_format(fill, out, tmp_path):
    fill("issues", ISSUES[:1], shards=None, out=tmp_path / "alone")
    with pytest.raises(GistlineError, match="holds tables that no cluster wrote"):
        fill("issues", ISSUES, out=tmp_path / "alone")
    fill("issues", ISSUES[:1])
    with pytest.raises(GistlineError, match="has 3 shards"):
        fill("issues", ISSUES, shards=4)
    folder = shared_folder(Settings(out))
    with pytest.raises(GistlineError, match="belongs to a cluster's backfill"):
        claim(folder, "stream", None)
    for marker, message in ((json.dumps({"format_version": 3}), "Upgrade"), ("{", "is damaged")):
        (out / "_state" / "shared.json").write_text(marker)
        with pytest.raises(GistlineError, match=message):
            fill("issues", ISSUES)


def test_the_commands_read_and_compact_a_uri(out, lead, tmp_path):
    file, uri = write_lines(tmp_path / "in.jsonl", *ISSUES), out.as_uri()
    done = run(
        "backfill", "issues", file, "--model", lead, "--out", uri, "--shards", 2, "--keep-text"
    )
    assert "24 titles" in done.stderr
    assert "Compacted: 3 files in place of 5" in run("compact", uri).stderr
    assert len(run("export", "titles", uri).stdout.splitlines()) == 24
    run("report", uri, "--out", tmp_path / "page.html")
    assert "sidebar-freezes" in (tmp_path / "page.html").read_text()
    status = json.loads(run("status", uri, "--json").stdout)
    assert (status["state"], status["rows"]["titles"], status["waiting"]) == ("finished", 24, 0)
    assert len(harvest_issues(Sources.of([uri], Hints())).examples) == 24


def test_a_deletion_in_a_run_that_failed_is_purged_by_the_rerun(fill, out, monkeypatch):
    def away(*_):
        raise GistlineError("The model is away.")

    fill("issues", [{"id": 1, "body": BODY}], shards=1)
    gone = [{"id": key, "deleted": True} for key in (1, 7)]
    lines = [{"id": 7, "body": "secret", "updated_at": "never"}, *gone, {"id": 2, "body": SHOPS}]
    with monkeypatch.context() as patch:
        patch.setattr(Engine, "answer", away)
        with pytest.raises(GistlineError, match="is away"):
            fill("issues", lines, shards=1)
    assert not holds(out, "secret")
    assert "has not finished" in run("status", out, status=1).stdout
    fill("issues", lines, shards=1)
    assert not holds(out, "PDF")


def test_an_interrupt_while_a_shard_publishes_repeats_no_row(out, monkeypatch):
    def interrupted(storage, name, target):
        move(storage, name, target)
        if target.startswith("rejects/"):
            monkeypatch.undo()
            raise KeyboardInterrupt

    def work():
        with open_shard(Folder.at(out), 0) as shard:
            with shard.commit() as rows:
                rows.append(reject("here", BadRecordError("why"), b""))
            monkeypatch.setattr(Disk, "move", interrupted)
            shard.flush()

    move = Disk.move
    with pytest.raises(KeyboardInterrupt):
        work()
    assert len(all_rows(out, "rejects")) == 1
