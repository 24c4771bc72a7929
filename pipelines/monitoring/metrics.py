"""Serve a stream's status over HTTP: `/metrics` for Prometheus, and `/healthz`."""

import socket
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import get_args

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_LATEST
from prometheus_client.registry import Collector

from gistline.pipelines.monitoring.status import Status
from gistline.schemas.errors import Cause, listening
from gistline.schemas.tables import SCHEMAS

_BUCKETS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)


class Metrics(Collector):
    """Ages are worked out at each request, so they keep growing if the stream stands still."""

    def __init__(self, latest: Callable[[], Status]) -> None:
        self.latest = latest
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self.call_seconds = Histogram(
            "gistline_model_call_seconds",
            "How long a call to a model took.",
            ["task"],
            buckets=_BUCKETS,
            registry=self.registry,
        )

    def collect(self) -> Iterable[Metric]:
        s, now = self.latest(), time.time()

        def by_task(name: str) -> dict[str, float]:
            return {task: getattr(model, name) for task, model in s.models.items()}

        lag = GaugeMetricFamily(
            "gistline_lag_records", "Offsets not yet committed.", labels=["topic", "partition"]
        )
        for topic, partitions in s.lag.items():
            for partition, count in partitions.items():
                lag.add_metric([topic, str(partition)], count)
        yield lag
        staleness = {task: now - (since or now) for task, since in by_task("behind_since").items()}
        yield _gauges(
            "staleness_seconds", "Age of the oldest change not in a row.", "task", staleness
        )
        yield _gauges("waiting", "Issues and threads with work to do.", "task", by_task("waiting"))
        yield CounterMetricFamily("gistline_events", "Records read and committed.", s.records)
        yield _counters("rows", "Rows written.", "table", {t: s.rows[t] for t in SCHEMAS})
        yield _counters(
            "rejects", "Records rejected.", "reason", {c: s.rejects[c] for c in get_args(Cause)}
        )
        yield _counters("skips", "Records skipped.", "reason", s.skips)
        yield _counters("ignored_values", "Optional values left out.", "field", s.ignored)
        yield _counters("model_calls", "Calls to a model.", "task", by_task("calls"))
        yield _counters("model_failures", "Calls with no answer.", "task", by_task("failed_calls"))
        yield _counters(
            "model_requests", "Issues and threads in them.", "task", by_task("requests")
        )
        for name, about, value in (
            ("last_commit_timestamp_seconds", "When the last commit was made.", s.committed_at),
            ("unpublished_rows", "Rows that wait for the output topic.", s.unpublished_rows),
            ("unpurged_seconds", "Age of the oldest deletion.", now - (s.unpurged_since or now)),
            ("healthy", "Whether /healthz passes.", s.problem(now) is None),
        ):
            yield GaugeMetricFamily(f"gistline_{name}", about, value)


@contextmanager
def serving(metrics: Metrics, host: str, port: int) -> Iterator[None]:
    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            code, kind, body = _page(metrics, self.path.partition("?")[0])
            self.send_response(code)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            """A line for each scrape would drown the stream's own."""

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def handle_error(self, *_: object) -> None:
            """A client that hangs up is not worth a traceback."""

    with listening(host, port, "--metrics-port"):
        server = Server((host, port), Handler)
    with server:
        Thread(target=server.serve_forever, name="metrics", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def _page(metrics: Metrics, path: str) -> tuple[HTTPStatus, str, bytes]:
    plain = "text/plain; charset=utf-8"
    if path == "/metrics":
        return HTTPStatus.OK, CONTENT_TYPE_LATEST, generate_latest(metrics.registry)
    if path != "/healthz":
        return HTTPStatus.NOT_FOUND, plain, b"There are /metrics and /healthz.\n"
    if problem := metrics.latest().problem(time.time()):
        return HTTPStatus.SERVICE_UNAVAILABLE, plain, f"{problem}\n".encode()
    return HTTPStatus.OK, plain, b"ok\n"


def _gauges(name: str, about: str, label: str, values: Mapping[str, float]) -> Metric:
    return _filled(GaugeMetricFamily(f"gistline_{name}", about, labels=[label]), values)


def _counters(name: str, about: str, label: str, values: Mapping[str, float]) -> Metric:
    return _filled(CounterMetricFamily(f"gistline_{name}", about, labels=[label]), values)


def _filled(family: GaugeMetricFamily | CounterMetricFamily, values: Mapping[str, float]) -> Metric:
    for key, value in values.items():
        family.add_metric([key], value)
    return family
