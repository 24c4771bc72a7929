import json
import shutil

import pytest

from gistline.model_server.engines import Engine, choose_models, load_engine, shipped_model
from gistline.model_server.manifest import read_manifest
from gistline.model_server.titles import writer
from gistline.schemas.errors import GistlineError, UsageError
from tests.support import BODY


def test_a_request_that_is_invalid_or_makes_the_model_raise_fails_alone(monkeypatch):
    prepare = writer.prepare_body
    monkeypatch.setattr(
        writer, "prepare_body", lambda b, n: 1 / 0 if b == "poison" else prepare(b, n)
    )
    requests = [b'{"body": "poison"}', json.dumps({"body": BODY}).encode(), b'{"body": 1}']
    poison, good, invalid = map(json.loads, load_engine(shipped_model("titles")).answer(requests))
    assert poison["reason"] == "the model failed: ZeroDivisionError: division by zero"
    assert good["status"] == "ok"
    assert invalid["reason"].startswith("invalid request: body:")


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (None, "is not a model folder"),
        ("{", "is not a valid manifest"),
        ('{"task": "poems"}', "is not a valid manifest: task"),
        ('{"format_version": 3, "task": "poems"}', "format version 3.*Upgrade"),
    ],
)
def test_a_folder_that_is_no_readable_model_is_refused(tmp_path, manifest, message):
    if manifest:
        (tmp_path / "manifest.json").write_text(manifest)
    with pytest.raises(GistlineError, match=message):
        read_manifest(tmp_path)


def test_damaged_weights_are_reported(tmp_path, monkeypatch):
    monkeypatch.setenv("GISTLINE_CACHE", str(tmp_path / "cache"))
    folder = shutil.copytree(shipped_model("titles"), tmp_path / "model")
    (folder / "adapter_model.safetensors").write_bytes(b"cut short")
    with pytest.raises(GistlineError, match="Cannot load the model in"):
        Engine(folder)


def test_a_model_for_the_other_task_is_refused():
    with pytest.raises(UsageError, match="is a model for threads"):
        choose_models(["titles"], [shipped_model("threads")])
