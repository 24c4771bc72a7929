"""Measure a process from outside. Linux only."""

import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import psutil

from deploy.stack import GISTLINE


class Run(NamedTuple):
    seconds: float
    mebibytes: float
    """The peak of resident memory."""
    output: str


# A process starts with its parent's peak of memory, so the command gets a small parent.
_PARENT = """
import os, sys, time
started = time.monotonic()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", time.monotonic() - started, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""


def measured(*command: object) -> Run:
    arguments = [sys.executable, "-S", "-c", _PARENT, *map(str, command)]
    result = subprocess.run(arguments, capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(f"{command} failed:\n{result.stderr}")
    output, seconds, mebibytes = result.stdout.rsplit(" ", 2)
    return Run(float(seconds), float(mebibytes), output)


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
