"""New versions reach a real Triton, and a stream that runs its models in process."""

import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from gistline.model_server.following import Follower
from gistline.model_server.serving.client import TritonClient
from gistline.model_server.versions import Versions
from gistline.schemas.errors import GistlineError
from gistline.schemas.inference import PROBES
from gistline.training.refit import rollout
from gistline.training.refit.catalogue import list_versions, prune
from gistline.training.refit.cycle import refit
from tests.support import BODY, GISTLINE, all_rows, eventually, free_port, run, running, triton_on


def version_in(label):
    return int(label.partition("@")[2].partition("+")[0])


def version_of(model):
    return version_in(json.loads(model.answer([PROBES["titles"]])[0])["model"])


def test_triton_changes_versions_under_traffic_and_no_request_fails(
    settings_for, archive, repository, add_version, tmp_path, monkeypatch
):
    port, log, done, answered = free_port(), tmp_path / "log", Event(), Counter()
    server, versions = f"127.0.0.1:{port}", Versions(repository, "titles")
    client = TritonClient(server, "titles", 60)

    def ask_without_retries():
        while not done.is_set():
            answered[version_in(json.loads(client._infer([b'{"body": ""}'])[0])["model"])] += 1
            time.sleep(0.02)

    with triton_on(port, log, "--models", repository), ThreadPoolExecutor() as pool:
        traffic = pool.submit(ask_without_retries)
        try:
            assert refit(settings_for(archive, server=server)).ending == "promoted"
            assert version_of(client) == 2

            damaged = add_version(3, damaged=True)  # The server rolls this one back itself.
            eventually(lambda: not damaged.exists())

            unloadable = add_version(4)  # And this one never gets as far as our code.
            (unloadable / "model.py").write_text("raise ImportError")
            monkeypatch.setattr(rollout, "LOAD_SECONDS", 4)
            assert "rolled back" in rollout.confirm(client, versions, unloadable, PROBES["titles"])

            run("models", "rollback", "--models", repository)
            eventually(lambda: version_of(client) == 1)
        finally:
            done.set()
        traffic.result()
    assert set(answered) == {1, 2}
    assert log.read_text().count("Triton is ready") == 1
    listed = json.loads(run("models", "list", "titles", "--models", repository, "--json").stdout)
    assert [v["fate"] for v in listed] == ["live", "retired", "refused", "refused"]
    assert "Cannot load" in listed[2]["reason"]


def test_a_server_on_other_models_is_noticed_before_training(settings_for, archive, server):
    with pytest.raises(GistlineError, match="The server does not serve"):
        refit(settings_for(archive, server=server, wait=0))


def test_a_stream_picks_up_a_new_version(kafka, send, topics, repository, add_version, out):
    command = [*GISTLINE, "stream", *kafka, "--out", out, "--models", repository]
    send(topics.issues, {"id": 1, "body": BODY})
    with running(command, out.with_name("log"), ""):
        eventually(lambda: any(out.glob("titles/*")) and all_rows(out, "titles"))
        add_version(2)
        send(topics.issues, {"id": 2, "body": BODY})
        eventually(lambda: len(all_rows(out, "titles")) == 2)
    made_by = {row["issue_id"]: version_in(row["model"]) for row in all_rows(out, "titles")}
    assert made_by == {"1": 1, "2": 2}


def test_a_damaged_version_is_rolled_back_unless_nothing_works(repository, add_version):
    follower = Follower(repository, "titles")
    add_version(2, damaged=True)
    assert version_of(follower) == 1
    assert [v["fate"] for v in list_versions(repository, "titles")] == ["live", "refused"]

    def out_of_memory(folder):
        raise GistlineError("Out of memory.")

    newest, versions = add_version(3), Versions(repository, "titles")
    with pytest.raises(GistlineError, match="Out of memory"):
        versions.load_newest(out_of_memory)
    assert versions.live() == newest


def test_pruned_versions_leave_only_their_record(repository, add_version):
    for number in (2, 3, 4):
        add_version(number)
    prune(Versions(repository, "titles"), keep=2)
    weights = repository.glob("**/titles/**/adapter_model.safetensors")
    kept = sorted(str(file.parent.relative_to(repository / "titles")) for file in weights)
    assert kept == ["3", "3/checker", "4", "4/checker"]
    listed = list_versions(repository, "titles")
    assert [(v["fate"], v["name"]) for v in listed[:2]] == [("retired", "bart-lora")] * 2
