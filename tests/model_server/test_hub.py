import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from gistline.model_server.design import EMBEDDER
from gistline.model_server.hub import PINS
from gistline.model_server.manifest import read_manifest
from gistline.model_server.parts import SHIPPED_REPOSITORY

FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
FETCH = """
import json, sys
from gistline.model_server import hub
hub.PINS.update(json.loads(sys.argv[2]))
print(hub.fetch_base_model(sys.argv[1]))
"""
SERVED = "a" * 40


class Mirror(BaseHTTPRequestHandler):
    """It lists no folder. `acme/pickled` lacks its weights."""

    def do_HEAD(self):
        name = self.path.rpartition("/")[2]
        exists = name in FILES and not ("pickled" in self.path and name == "model.safetensors")
        exists &= self.path.split("/")[-2] in ("main", SERVED)
        self.send_response(200 if exists else 404)
        self.send_header("X-Repo-Commit", SERVED)
        self.send_header("ETag", hashlib.sha256(name.encode()).hexdigest())
        self.send_header("Content-Length", str(len(name)))
        self.end_headers()
        return name

    def do_GET(self):
        self.wfile.write(self.do_HEAD().encode())


@pytest.fixture
def fetch(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        mirror = f"http://127.0.0.1:{server.server_port}"
        env = os.environ | {"HF_ENDPOINT": mirror, "HF_HUB_CACHE": str(tmp_path), "no_proxy": "*"}
        env["GISTLINE_CACHE"] = str(tmp_path / "cache")
        yield lambda name, **pin: subprocess.run(
            [sys.executable, "-c", FETCH, name, json.dumps({name: pin} if pin else {})],
            env=env,
            capture_output=True,
            text=True,
        )
        server.shutdown()


def test_a_mirror_that_lists_no_folder_serves_a_model(fetch):
    folder = Path(fetch("acme/small").stdout.strip())
    assert {file.name: file.read_text() for file in folder.iterdir()} == {n: n for n in FILES}


def test_a_missing_file_is_named(fetch):
    assert "acme/pickled (model.safetensors: " in fetch("acme/pickled").stderr


@pytest.mark.parametrize("revision", [SERVED, "b" * 40], ids=["served", "only main"])
def test_a_pinned_model_is_taken_only_with_its_hashes(fetch, revision):
    hashes = {name: hashlib.sha256(name.encode()).hexdigest() for name in FILES}
    assert Path(fetch("acme/small", revision=revision, sha256=hashes).stdout.strip()).name == SERVED
    other = fetch("acme/small", revision=revision, sha256=hashes | {"model.safetensors": "0" * 64})
    assert "is not the model.safetensors of acme/small" in other.stderr


def test_every_shipped_model_is_pinned():
    folders = (manifest.parent for manifest in SHIPPED_REPOSITORY.rglob("manifest.json"))
    assert {EMBEDDER, *(read_manifest(folder).base_model for folder in folders)} <= PINS.keys()
