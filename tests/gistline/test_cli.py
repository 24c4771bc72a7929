import json
import subprocess
import sys
import zipfile

import pytest
from uv import find_uv_bin

from tests.support import BODY, ROOT, SAMPLE, current, free_port, run, write_lines

ISSUES = SAMPLE / "issues.jsonl"


def run_from_a_wheel(tmp_path, *arguments):
    """It must hold all that the demo and the server need."""
    subprocess.run([find_uv_bin(), "build", "-q", "--wheel", "-o", tmp_path, ROOT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert "model_server/repository/titles/config.pbtxt" in wheel.namelist()
        wheel.extractall(tmp_path / "site")
    program = "import gistline.cli.main as m; print(m.__file__); m.main()"
    command = [sys.executable, "-c", program, *arguments]
    done = subprocess.run(
        command, cwd=tmp_path / "site", capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    assert done.stdout.startswith(str(tmp_path / "site"))
    return done.stdout


def test_the_demo_shows_titles_and_how_likes_change_a_summary(out, tmp_path):
    printed = " ".join(run_from_a_wheel(tmp_path, "demo", "--out", out).split())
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


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["backfill", "issues", "absent.jsonl"], 1, "absent.jsonl does not exist"),
        (["backfill", "poems", ISSUES], 2, "poems"),
        (["backfill", "issues", ISSUES, "--server", "nonsense"], 2, "expected HOST:PORT"),
        (["backfill", "issues", ISSUES, "--server", "{closed}"], 1, "gistline serve"),
        (["backfill", "issues", ISSUES, "--", "--runner=Absent"], 2, "Beam cannot use this runner"),
        (["backfill", "issues", ISSUES, "--", "--direct_num_workers=x"], 2, "invalid int value"),
        (["stream", "--brokers", "{closed}"], 1, "No Kafka broker answered"),
        (["publish", "issues", ISSUES, "--brokers", "{closed}"], 1, "No Kafka broker answered"),
        (["export", "titles", "absent"], 1, "absent has no titles table"),
        (["export", "titles", "absent", "--since", "soon"], 2, "ISO 8601"),
        (["train", "titles", ISSUES, "--recipe", "absent"], 2, "Choose from: bart-lora"),
    ],
)
def test_a_call_that_cannot_work_says_why(arguments, status, message, out):
    arguments = [str(a).replace("{closed}", f"127.0.0.1:{free_port()}") for a in arguments]
    env = {"GISTLINE_OUT": str(out), "GISTLINE_WAIT": "0", "COLUMNS": "200"}
    result = run(*arguments, status=status, env=env)
    assert message in result.stderr
    assert result.stdout == ""


def test_a_model_that_cannot_be_downloaded_says_what_to_do(tmp_path):
    env = {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1", "GISTLINE_CACHE": str(tmp_path)}
    result = run("demo", status=1, env=env)
    assert "Cannot download the model facebook/bart-base" in result.stderr


def test_a_flag_goes_before_a_variable_and_a_variable_before_the_file(tmp_path):
    config = tmp_path / "gistline.toml"
    shared, own, variable, flag = (f"127.0.0.1:{free_port()}" for _ in range(4))

    def tried(*options, **env):
        return run("publish", "issues", ISSUES, *options, status=1, env=env).stderr

    config.write_text(f'wait = 0\nbrokers = "{shared}"')
    assert shared in tried(GISTLINE_CONFIG=str(config))
    config.write_text(f'wait = 0\nbrokers = "{shared}"\n[publish]\nbrokers = "{own}"')
    assert own in tried("--config", config)
    assert variable in tried("--config", config, GISTLINE_BROKERS=variable)
    assert flag in tried("--config", config, "--brokers", flag, GISTLINE_BROKERS=variable)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("brokerz = 1", "brokerz is not an option"),
        ("wait = ", "not valid TOML"),
        ("wait = []", "single"),
    ],
)
def test_a_bad_config_file_is_refused(tmp_path, text, message):
    (tmp_path / "c.toml").write_text(text)
    assert message in run("--config", tmp_path / "c.toml", "demo", status=2).stderr


def imported_by(*arguments):
    report = run(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    return {line.rpartition("|")[2].strip() for line in report.splitlines()}


def test_help_imports_nothing_heavy():
    imported = imported_by("--help")
    assert "typer" in imported
    assert not imported & {"torch", "apache_beam", "pyarrow", "numpy"}


def test_a_worker_that_calls_triton_loads_no_model_library(server, out):
    imported = imported_by("backfill", "issues", ISSUES, "--out", out, "--server", server)
    assert "apache_beam" in imported
    assert not imported & {"torch.nn", "transformers", "ctranslate2"}


def test_beam_options_reach_the_runner(server, out, tmp_path):
    file = write_lines(tmp_path / "in.jsonl", {"id": 1, "body": BODY})
    beam = ["--direct_running_mode=multi_processing", "--direct_num_workers=2", "--misspelt=1"]
    result = run("backfill", "issues", file, "--out", out, "--server", server, "--", *beam)
    assert "Beam does not know --misspelt" in result.stderr
    assert current(out, "titles")["1"]["status"] == "ok"
