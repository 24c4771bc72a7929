"""Beam's worker pool, on loopback. Beam's own launcher runs anyone's code on every interface."""

import logging
import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
from apache_beam.portability.api import beam_fn_api_pb2_grpc as api
from apache_beam.runners.worker.worker_pool_main import BeamFnExternalWorkerPoolServicer

from gistline.schemas.errors import listening

log = logging.getLogger(__name__)

_HOST = "127.0.0.1"
_ALLOW_PINGS = [("grpc.http2.max_pings_without_data", 0), ("grpc.http2.max_ping_strikes", 0)]


def serve_workers(port: int) -> None:
    with listening(_HOST, port, "--port"):
        socket.create_server((_HOST, port)).close()  # gRPC would share a taken port.
    threading.excepthook = _tell
    server = grpc.server(ThreadPoolExecutor(), options=_ALLOW_PINGS)
    api.add_BeamFnExternalWorkerPoolServicer_to_server(BeamFnExternalWorkerPoolServicer(), server)
    server.add_insecure_port(f"{_HOST}:{port}")
    server.start()
    for number in (signal.SIGINT, signal.SIGTERM):  # The runner holds all state, and tries again.
        signal.signal(number, lambda *_: os._exit(0))
    use = f"--environment_type=EXTERNAL --environment_config={_HOST}:{port}"
    log.info("The worker is ready. Use it with %s", use)
    server.wait_for_termination()


def _tell(failure: threading.ExceptHookArgs) -> None:
    """Beam's threads end in an error whenever a runner goes away."""
    log.warning("A job's connection to its runner has ended (%s).", failure.exc_type.__name__)
