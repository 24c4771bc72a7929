"""Spread a model that is pure Python over the machine's cores. A network does that by itself.

`python -m gistline.model_server.replicas FOLDER` is one replica. It ends when its input does.
"""

import pickle
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from gistline.model_server.engines import Engine, load_engine
from gistline.model_server.hardware import cores
from gistline.model_server.manifest import read_manifest

_WORTH_SHARING = 64  # Requests.
_MAX_PROCESSES = 4  # Beyond this, the pipeline around them is the limit.


class Replicas:
    """They start with the first large batch. If one fails, this process does all the work."""

    def __init__(self, folder: Path, others: int) -> None:
        self._engine = load_engine(folder)
        self._command = [sys.executable, "-m", __name__, str(folder)]
        self._others = others
        self._processes: list[subprocess.Popen[bytes]] = []

    def answer(self, requests: Sequence[bytes]) -> list[bytes]:
        if len(requests) >= _WORTH_SHARING and self._others:
            try:
                return self._shared(list(requests))
            except BaseException as error:
                self.close()  # An answer that is left unread would be taken for the next.
                if not isinstance(error, OSError | EOFError | pickle.PickleError):
                    raise
        return self._engine.answer(requests)

    def close(self) -> None:
        self._others = 0
        while self._processes:
            with suppress(OSError), self._processes.pop() as process:
                process.kill()

    def _shared(self, requests: list[bytes]) -> list[bytes]:
        pipe, step = subprocess.PIPE, self._others + 1
        while len(self._processes) < self._others:
            started = subprocess.Popen(
                self._command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
            )
            self._processes.append(started)
        for number, process in enumerate(self._processes, start=1):
            assert process.stdin is not None
            pickle.dump(requests[number::step], process.stdin)
            process.stdin.flush()
        answers = requests.copy()
        answers[::step] = self._engine.answer(requests[::step])
        for number, process in enumerate(self._processes, start=1):
            assert process.stdout is not None
            answers[number::step] = pickle.load(process.stdout)
        return answers


@cache
def load_for_batches(folder: Path) -> Engine | Replicas:
    manifest = read_manifest(folder)
    if (manifest.task, manifest.design.method) != ("titles", "lead"):
        return load_engine(folder)
    return Replicas(folder, min(_MAX_PROCESSES, cores()) - 1)


def _serve(engine: Engine) -> None:
    with suppress(EOFError):
        while True:
            pickle.dump(engine.answer(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve(Engine(Path(sys.argv[1])))
