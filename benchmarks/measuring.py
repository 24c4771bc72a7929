"""Measure a process from outside."""

import os
import subprocess
import sys
import time

import psutil

from deploy.stack import GISTLINE


def cpu_seconds(process: psutil.Process) -> float:
    return float(sum(process.cpu_times()[:2]))


def timed(name: str, *arguments: object) -> float:
    started = time.monotonic()
    process = subprocess.Popen([*GISTLINE, *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed.")
    seconds = time.monotonic() - started
    print(f"{name}: {seconds:.1f} s, peak {usage.ru_maxrss / 1024:.0f} MiB")
    return seconds
