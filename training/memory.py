"""Spare a process that only trains the cost of getting its memory anew at each step."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_MAX = -1, -4  # The parameters of glibc's mallopt.


def keep_freed_memory() -> None:
    """By default glibc hands each large tensor back to the kernel, which must then zero it."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_MMAP_MAX, 0)
        libc.mallopt(_TRIM_THRESHOLD, -1)
