"""The real broker, Triton and command that a benchmark runs."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

GISTLINE = [sys.executable, "-m", "gistline"]
BROKER = [sys.executable, str(Path(__file__).parents[1] / "deploy" / "kafka" / "broker.py")]


@contextmanager
def service(command: list[str], log: Path) -> Iterator[tuple[str, int]]:
    """The address and the process id of a service, once it is ready."""
    port = free_port()
    with (
        log.open("w") as output,
        subprocess.Popen([*command, f"--port={port}"], stdout=output, stderr=output) as process,
    ):
        try:
            while "is ready" not in log.read_text():
                if process.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.2)
            yield f"127.0.0.1:{port}", process.pid
        finally:
            process.terminate()


def timed(name: str, *arguments: object) -> float:
    started = time.monotonic()
    process = subprocess.Popen([*GISTLINE, *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed.")
    seconds = time.monotonic() - started
    print(f"{name}: {seconds:.1f} s, peak {usage.ru_maxrss / 1024:.0f} MiB")
    return seconds


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
