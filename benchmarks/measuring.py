"""Measure a process from outside. Linux only."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from deploy.stack import GISTLINE


class Run(NamedTuple):
    seconds: float
    mebibytes: float
    """The peak of resident memory."""
    output: str


def measured(*command: object) -> Run:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.monotonic()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - started
        output.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"{process.args!r} failed:\n{errors.read()}")
        return Run(seconds, usage.ru_maxrss / 1024, output.read())


def timed(name: str, *arguments: object) -> float:
    """Run a `gistline` command, and print what it took."""
    run = measured(*GISTLINE, *arguments)
    print(f"{name}: {run.seconds:.1f} s, peak {run.mebibytes:.0f} MiB")
    return run.seconds


def cpu_seconds(process: psutil.Process) -> float:
    return float(sum(process.cpu_times()[:2]))


def peak_mebibytes(pid: int) -> float:
    """The sum of the peaks of a running process and its descendants."""
    family = [pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))]
    statuses = " ".join(Path(f"/proc/{member}/status").read_text() for member in family)
    return sum(map(int, re.findall(r"VmHWM:\s*(\d+)", statuses))) / 1024
