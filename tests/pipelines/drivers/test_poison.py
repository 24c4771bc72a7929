"""A record that kills the model's process."""

import subprocess
import sys

from tests.faults.fragile import CRASH, fragile_repository, lead_model
from tests.support import (
    BODY,
    ROOT,
    all_rows,
    current,
    free_port,
    run,
    triton_on,
    write_lines,
)

ISSUES = [{"id": n, "body": f"{BODY} {CRASH if n == 2 else n}"} for n in range(5)]
FRAGILE_GISTLINE = """
from gistline.cli.main import main
from tests.faults.fragile import make_fragile
make_fragile("/no/such/file")
main()
"""


def assert_rejected_alone(out):
    (rejected,) = all_rows(out, "rejects")
    assert rejected["reason"].startswith("the model crashed")
    assert CRASH in rejected["payload"]
    assert sorted(current(out, "titles")) == ["0", "1", "3", "4"]


def test_through_triton_it_is_rejected_alone(kafka, topics, send, out, tmp_path):
    for issue in ISSUES:
        send(topics.issues, issue)
    models = [lead_model(tmp_path / task, task) for task in ("titles", "threads")]
    repository, port = fragile_repository(tmp_path / "m", tmp_path / "hang", models), free_port()
    with triton_on(port, tmp_path / "log", "--models", repository):
        run("stream", *kafka, "--out", out, "--server", f"127.0.0.1:{port}", "--until-caught-up")
    assert_rejected_alone(out)


def test_in_process_it_is_rejected_alone_after_a_few_starts(out, tmp_path):
    command = [sys.executable, "-c", FRAGILE_GISTLINE, "backfill", "issues"]
    command += [write_lines(tmp_path / "in.jsonl", *ISSUES), "--out", out]
    command += ["--model", lead_model(tmp_path / "lead")]
    statuses = [subprocess.run(command, cwd=ROOT, check=False).returncode for _ in range(5)]
    assert statuses == [-11, -11, -11, -11, 0]
    assert_rejected_alone(out)
