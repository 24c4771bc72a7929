import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
FETCH = "import sys, model_server.hub as hub; print(hub.fetch_base_model(sys.argv[1]))"


class Mirror(BaseHTTPRequestHandler):
    """It lists no folder. `acme/pickled` lacks its weights."""

    def do_HEAD(self):
        name = self.path.rpartition("/")[2]
        exists = name in FILES and not ("pickled" in self.path and name == "model.safetensors")
        self.send_response(200 if exists else 404)
        self.send_header("X-Repo-Commit", "a" * 40)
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
        yield lambda name: subprocess.run(
            [sys.executable, "-c", FETCH, name], env=env, capture_output=True, text=True
        )
        server.shutdown()


def test_a_mirror_that_lists_no_folder_serves_a_model(fetch):
    folder = Path(fetch("acme/small").stdout.strip())
    assert {file.name: file.read_text() for file in folder.iterdir()} == {n: n for n in FILES}


def test_a_missing_file_is_named(fetch):
    assert "acme/pickled (model.safetensors: " in fetch("acme/pickled").stderr
