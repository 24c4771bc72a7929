"""Refit the shipped models under a live stream, with a real broker and a real Triton.

    .venv/bin/python -m benchmarks.refit ISSUES THREADS --out DIR

ISSUES is the dated archive of one project. Each cycle prints its outcome as JSON.
"""

import argparse
import json
import subprocess
import time
from collections import Counter
from itertools import count
from pathlib import Path
from random import Random

import numpy as np
import tritonclient.grpc as triton
from kafka import KafkaProducer
from tritonclient.utils import InferenceServerException

from deploy.stack import BROKER, GISTLINE, service
from gistline.pipelines.monitoring.status import read_status
from gistline.pipelines.storage.folder import Folder
from gistline.training.titles.issues import TitledIssue, read_titled_issues

SECONDS_PER_PING = 0.25
PINGS_PER_ISSUE = 20
SPOILED_ISSUES = 1_000
CYCLES = {"real": 20.0, "scrambled": 2.0, "repeated": 2.0, "threads": 2.0}  # Minutes of training.


class Traffic:
    """Issues through Kafka, and requests straight to both models that are never retried."""

    def __init__(self, brokers: str, server: str, issues: list[TitledIssue]) -> None:
        self.sent = 0
        self.answers: Counter[str] = Counter()
        self._issues = issues
        self._producer = KafkaProducer(bootstrap_servers=brokers)
        self._client = triton.InferenceServerClient(server)

    def during(self, command: list[str]) -> None:
        with subprocess.Popen(command) as process:
            for number in count():
                self._ping("titles", b'{"body": ""}')
                self._ping("threads", b'{"comments": []}')
                if number % PINGS_PER_ISSUE == 0:
                    self.send()
                if process.poll() is not None:
                    break
                time.sleep(SECONDS_PER_PING)
        self.send()

    def send(self) -> None:
        issue = {"id": self.sent, "body": self._issues[self.sent % len(self._issues)].body}
        self._producer.send("issues", json.dumps(issue).encode()).get()
        self.sent += 1

    def _ping(self, task: str, request: bytes) -> None:
        tensor = triton.InferInput("REQUEST", [1, 1], "BYTES")
        tensor.set_data_from_numpy(np.array([[request]], dtype=object))
        try:
            (reply,) = self._client.infer(task, [tensor]).as_numpy("REPLY").ravel()
            self.answers[json.loads(reply)["model"]] += 1
        except InferenceServerException as error:
            self.answers[f"FAILED: {error}"] += 1


def spoiled(issues: list[TitledIssue], kind: str, path: Path) -> Path:
    rng = Random(0)
    with path.open("w", encoding="utf-8") as file:
        for issue in issues[-SPOILED_ISSUES:]:
            words = issue.title.split()
            title = " ".join(rng.sample(words, len(words)))
            title = title if kind == "scrambled" else "The editor crashes when a file is opened"
            line = {"id": f"{kind}-{issue.id}", "title": title, "body": issue.body}
            print(json.dumps(line), file=file)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("issues", "threads"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--out", type=Path, required=True, help="a folder that does not exist yet")
    parser.add_argument("--only", choices=CYCLES, nargs="+", default=list(CYCLES))
    given = parser.parse_args()
    given.out.mkdir(parents=True)
    issues, out = read_titled_issues([given.issues]), given.out / "out"
    models = f"--models={given.out / 'models'}"
    with (
        service(BROKER, given.out / "kafka.log") as (brokers, _),
        service([*GISTLINE, "serve", models], given.out / "triton.log") as (server, _),
        (given.out / "stream.log").open("w") as log,
    ):
        traffic = Traffic(brokers, server, issues)
        options = [f"--brokers={brokers}", f"--server={server}", f"--out={out}"]
        with subprocess.Popen([*GISTLINE, "stream", *options], stderr=log) as stream:
            try:
                for kind in given.only:
                    task = "threads" if kind == "threads" else "titles"
                    source = {"real": given.issues, "threads": given.threads}.get(kind)
                    source = source or spoiled(issues, kind, given.out / f"{kind}.jsonl")
                    limits = [f"--max-minutes={CYCLES[kind]}", f"--server={server}", "--json"]
                    traffic.during([*GISTLINE, "refit", task, str(source), models, *limits])
                time.sleep(10)
            finally:
                stream.terminate()
    folder = Folder.at(out)
    status = read_status(folder)
    assert status is not None
    rows, calls = Counter(r["model"] for r in folder.current_rows("titles")), status.models
    print(f"requests answered by: {dict(traffic.answers)}")
    print(f"{traffic.sent} issues sent; rows by: {dict(rows)}")
    print(f"failed calls of the stream: {calls['titles'].failed_calls}", flush=True)
    subprocess.run([*GISTLINE, "models", "list", models], check=True)


if __name__ == "__main__":
    main()
