"""Run a command in a copy of one process that has imported Beam, which spares it seconds."""

import multiprocessing
import os
import sys
from subprocess import CompletedProcess
from threading import Thread

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.imported"])


def start_command(arguments, log, trap=None):
    """What it prints is added to `log`, a list of lines. It dies at the step named in `trap`."""
    reading, writing = _FORKS.Pipe(duplex=False)
    process = _FORKS.Process(target=_run, args=(arguments, dict(os.environ), writing, trap))
    process.start()
    writing.close()

    def collect():
        with reading, open(reading.fileno(), closefd=False) as lines:
            for line in lines:
                log.append(line)

    process.collector = Thread(target=collect, daemon=True)
    process.collector.start()
    return process


def run_command(arguments):
    """For one that prints only messages."""
    process = start_command(arguments, log := [])
    try:
        process.join()
        process.collector.join(10)
    finally:
        process.kill()
    return CompletedProcess(arguments, process.exitcode, "", "".join(log))


def _run(arguments, environment, log, trap):
    from gistline.cli.main import main
    from tests.faults.trapped import set_traps

    for stream in (1, 2):
        os.dup2(log.fileno(), stream)
    sys.stdout = sys.stderr = os.fdopen(2, "w", buffering=1, errors="backslashreplace")
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = map(str, arguments)
    if trap:
        set_traps(trap)
    main()
