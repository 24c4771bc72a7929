"""Start commands that can be trapped, each in a copy of one process that has imported Gistline."""

import multiprocessing
import os
import sys
from threading import Thread

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.faults.imported"])


def start_command(trap, arguments, log):
    """Its standard error is added to `log`, a list of lines."""
    reading, writing = _FORKS.Pipe(duplex=False)
    process = _FORKS.Process(target=_run, args=(trap, arguments, dict(os.environ), writing))
    process.start()
    writing.close()

    def collect():
        with reading, open(reading.fileno(), closefd=False) as lines:
            for line in lines:
                log.append(line)

    Thread(target=collect, daemon=True).start()
    return process


def _run(trap, arguments, environment, errors):
    from gistline.cli.main import main
    from tests.faults.trapped import set_traps

    os.dup2(errors.fileno(), 2)
    os.environ.update(environment)
    sys.argv[1:] = map(str, arguments)
    set_traps(trap)
    main()
