"""The wheel on the light set of packages, in an environment of its own, as a user installs it."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
from uv import find_uv_bin

from gistline.model_server.light import LEFT_OUT
from gistline.model_server.serving.client import TritonClient
from gistline.model_server.versions import seed_repository
from tests.faults.fragile import lead_model
from tests.old_release import FIXTURES
from tests.support import BODY, BUSES, ROOT, current, free_port, run, running, write_lines

LIGHT = ROOT / "requirements-light.txt"


def uv(*arguments):
    subprocess.run([find_uv_bin(), "--quiet", *map(str, arguments)], check=True)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A user's folder, whose modules have the names of our packages."""
    home = tmp_path_factory.mktemp("user")
    uv("build", ROOT, "--out-dir", home)  # The wheel is built from the source archive.
    uv("venv", "--python", sys.executable, home / "env")
    install = "pip", "install", "--python", home / "env" / "bin" / "python"
    uv(*install, "-r", LIGHT, "-c", ROOT / "constraints.txt")
    uv(*install, "--no-deps", *home.glob("*.whl"))
    for name in ("schemas", "pipelines", "training", "model_server"):
        (home / f"{name}.py").write_text("raise RuntimeError('It is the user\\'s own.')")
    return home


def gistline(home, *arguments, **env):
    command = [home / "env" / "bin" / "python", "-m", "gistline", *map(str, arguments)]
    return subprocess.run(command, cwd=home, env=os.environ | env, capture_output=True, text=True)


def test_the_light_set_is_the_whole_one_without_what_training_needs():
    whole = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    light = [own for own in whole if re.match(r"[\w-]+", own)[0].replace("-", "_") not in LEFT_OUT]
    assert [line for line in LIGHT.read_text().splitlines() if not line.startswith("#")] == light


def test_the_wheel_claims_one_name(home):
    (wheel,) = home.glob("*.whl")
    tops = {name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {re.split("[-.]", top)[0] for top in tops} == {"gistline"}


def test_the_demo_shows_titles_and_how_likes_change_a_summary(home, out):
    done = gistline(home, "demo", "--out", out)
    assert done.returncode == 0, done.stderr
    printed = " ".join(done.stdout.split())
    assert "% of the likes" in printed
    assert printed.count(" now: ") == 12
    english = printed.partition("parking with bus lanes")[2]
    morning, evening = (part.split(". ") for part in english.split(" likes ")[1:3])
    assert "customers" in morning[0]
    assert "bus" in evening[0]
    assert "lose customers" in evening[1]
    exported = run("export", "summaries", out).stdout.splitlines()
    assert sorted(json.loads(line)["total_likes"] for line in exported) == [358, 605]
    assert "notekit#107" in (out / "report.html").read_text()


def test_the_shipped_title_model_is_converted_and_run_without_torch(home, out, tmp_path):
    file = write_lines(tmp_path / "in", {"id": 1, "body": BODY})
    done = gistline(home, "backfill", "issues", file, "--out", out, GISTLINE_CACHE=str(tmp_path))
    assert "Converting facebook/bart-base" in done.stderr
    assert "PDF" in current(out, "titles")["1"]["title"]


def test_training_says_what_to_install(home, out):
    done = gistline(home, "train", "titles", FIXTURES / "events" / "issues.jsonl", "--out", out)
    assert (done.returncode, "the light install leaves out" in done.stderr) == (1, True)


def test_triton_serves_a_model_folder_of_release_27719ef(home, tmp_path):
    port, repository = free_port(), tmp_path / "models"
    seed_repository(repository, [lead_model(tmp_path / "lead"), FIXTURES / "model"])
    shutil.copy(FIXTURES / "model" / "model.py", repository / "threads" / "1")
    command = [home / "env" / "bin" / "gistline", "serve", "--port", port, "--models", repository]
    request = json.dumps({"comments": [{"id": "1", "text": BUSES, "likes": 3}]}).encode()
    with running(command, tmp_path / "log", "Triton is ready"):
        (answer,) = TritonClient(f"127.0.0.1:{port}", "threads", 120).answer([request])
    assert json.loads(answer)["viewpoints"][0]["text"] == BUSES


def test_a_triton_that_someone_else_starts_finds_the_old_name_too(home):
    def imports(in_triton):
        program = f"""import site, sys
sys.builtin_module_names += ("c_python_backend_utils",) * {in_triton}
site.addsitedir({str(next(home.glob("env/lib/*/site-packages")))!r})
import model_server.serving"""
        return not subprocess.run(
            [sys.executable, "-IS", "-c", program], capture_output=True
        ).returncode

    assert (imports(True), imports(False)) == (True, False)
