"""How a cycle ended, and the file of Prometheus metrics that tells of it."""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from prometheus_client import CollectorRegistry, Gauge, Metric, start_http_server, write_to_textfile
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector

from gistline.schemas.errors import listening
from gistline.schemas.inference import Task

Ending = Literal["promoted", "refused", "rolled_back", "too_little_data", "failed"]


@dataclass
class Outcome:
    task: Task
    ending: Ending = "failed"
    reason: str = ""
    version: int | None = None
    """The candidate's."""
    live_version: int | None = None
    examples: dict[str, int] = field(default_factory=dict)
    checks: list[dict[str, object]] = field(default_factory=list)
    seconds: float = 0.0


def metrics_file(repository: Path, task: Task) -> Path:
    return repository / f"refit-{task}.prom"


def write_metrics(outcome: Outcome, repository: Path) -> None:
    registry = CollectorRegistry()

    def gauge(name: str, about: str, values: Mapping[Any, object], *by: str) -> None:
        family = Gauge(f"gistline_refit_{name}", about, ["task", *by], registry=registry)
        for labels, value in values.items():
            if isinstance(value, int | float):
                family.labels(outcome.task, *labels).set(value)

    endings = get_args(Ending)
    scores = {
        (c["name"], model): c[model] for c in outcome.checks for model in ("live", "candidate")
    }
    passed = {(check["name"],): check["passed"] for check in outcome.checks}
    gauge("outcome", "How it ended.", {(e,): e == outcome.ending for e in endings}, "outcome")
    gauge("finished_timestamp_seconds", "When the last cycle ended.", {(): time.time()})
    gauge("duration_seconds", "How long it took.", {(): outcome.seconds})
    gauge("live_version", "The live version after it.", {(): outcome.live_version})
    gauge("examples", "Its examples.", {(k,): n for k, n in outcome.examples.items()}, "part")
    gauge("check_passed", "Whether a check of the gate passed.", passed, "check")
    gauge("check_value", "The figures of a check.", scores, "check", "model")
    write_to_textfile(str(metrics_file(repository, outcome.task)), registry)


def serve_metrics(file: Path, host: str, port: int) -> None:
    """On a thread, until the process ends."""

    class FromFile(Collector):
        def collect(self) -> Iterable[Metric]:
            with suppress(FileNotFoundError):
                yield from text_string_to_metric_families(file.read_text(encoding="utf-8"))

    registry = CollectorRegistry()
    registry.register(FromFile())
    with listening(host, port, "--metrics-port"):
        start_http_server(port, host, registry)
