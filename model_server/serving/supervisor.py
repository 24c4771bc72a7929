"""Keep a Triton server running. It does not restart a dead stub, and goes on saying "ready"."""

import ctypes
import logging
import signal
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

import psutil

from gistline.schemas.errors import GistlineError

log = logging.getLogger(__name__)

STOP_SECONDS = 20
_SECONDS_BETWEEN_LOOKS = 0.25
_DEAD_SECONDS = 2.5  # Time for Triton to tell a waiting caller that the stub died under its call.
_FROZEN_SECONDS = 30.0
_MAX_PAUSE_SECONDS = 30.0
_PR_SET_PDEATHSIG = 1

Server = subprocess.Popen[bytes]


def supervise(
    command: list[str], environment: dict[str, str], await_answers: Callable[[Server], None]
) -> NoReturn:
    """Run Triton until `KeyboardInterrupt`. Only a failure of the first start raises."""
    has_served, pause = False, 0.0
    while True:
        with _running(command, environment) as server:
            try:
                await_answers(server)
            except GistlineError as error:
                if not has_served:
                    raise
                trouble, pause = str(error), min(_MAX_PAUSE_SECONDS, 2 * pause or 1.0)
            else:
                has_served, pause = True, 0.0
                trouble = _await_trouble(server)
        log.warning("%s Starting Triton again.", trouble, extra={"event": "triton_restart"})
        time.sleep(pause)


@contextmanager
def _running(command: list[str], environment: dict[str, str]) -> Iterator[Server]:
    region = f"gistline_{uuid.uuid4().hex}_"
    libc = ctypes.CDLL(None)
    server = subprocess.Popen(
        [*command, f"--backend-config=python,shm-region-prefix-name={region}"],
        env=environment,
        stdout=2,
        # If this process is killed, Triton must not live on and hold the port.
        preexec_fn=lambda: libc.prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
    )
    try:
        yield server
    except KeyboardInterrupt:
        log.info("Stopping Triton.")
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(STOP_SECONDS)
        raise
    finally:
        _kill(_stubs(server))
        server.kill()
        server.wait()
        for leftover in Path("/dev/shm").glob(f"{region}*"):
            leftover.unlink(missing_ok=True)


def _await_trouble(server: Server) -> str:
    """It looks at the processes, since a probe would wait in the queue of a busy server."""
    stubs = _stubs(server)
    needed = len(stubs)
    whole_at = moving_at = time.monotonic()
    while server.poll() is None:
        now = time.monotonic()
        if len(_living(stubs)) < needed:  # A new version's stub may have taken an old one's place.
            stubs = _living(list({*stubs, *_stubs(server)}))
        states = [_state(process) for process in (psutil.Process(server.pid), *stubs)]
        if len(stubs) >= needed:
            whole_at = now
        elif now - whole_at > _DEAD_SECONDS:
            return "A model's process died."
        if psutil.STATUS_STOPPED not in states:
            moving_at = now
        elif now - moving_at > _FROZEN_SECONDS:
            return f"A process of Triton has stood still for {_FROZEN_SECONDS:g} s."
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    _kill(stubs)
    return f"Triton stopped with status {server.returncode}."


def _stubs(server: Server) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        if server.poll() is None:
            return psutil.Process(server.pid).children()
    return []


def _living(processes: list[psutil.Process]) -> list[psutil.Process]:
    return [process for process in processes if _state(process) != psutil.STATUS_ZOMBIE]


def _state(process: psutil.Process) -> str:
    try:
        return process.status()
    except psutil.NoSuchProcess:
        return psutil.STATUS_ZOMBIE


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
