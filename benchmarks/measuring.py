"""The real broker, Triton and command that a benchmark runs."""

import os
import subprocess
import sys
import time

from deploy.stack import BROKER, GISTLINE, service

__all__ = ["BROKER", "GISTLINE", "service", "timed"]


def timed(name: str, *arguments: object) -> float:
    started = time.monotonic()
    process = subprocess.Popen([*GISTLINE, *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed.")
    seconds = time.monotonic() - started
    print(f"{name}: {seconds:.1f} s, peak {usage.ru_maxrss / 1024:.0f} MiB")
    return seconds
