"""Find the one job that crashes a model, without blaming a job for what the machine did."""

import faulthandler
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from gistline.schemas.inference import TASKS, Task

STRIKES = 3
"""How often a job must crash a model that has just worked, and with no other job beside it."""


class Quarantine:
    """After a crash, as many jobs as were in the call go one at a time."""

    def __init__(self, solo_calls: int = 0, strikes: dict[str, int] | None = None) -> None:
        self.solo_calls = solo_calls
        self.strikes = Counter(strikes)

    def crashed(self, keys: Sequence[str]) -> None:
        if self.solo_calls:
            self.strikes.update(keys)
        self.solo_calls = max(self.solo_calls, len(keys))

    def is_guilty(self, key: str) -> bool:
        return self.strikes[key] >= STRIKES

    def settled(self, key: str) -> None:
        self.solo_calls = max(0, self.solo_calls - 1)
        del self.strikes[key]


class CrashLog:
    """A model in this process takes the process with it, so the next start must learn why."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._trace = folder / "crash.log"
        has_crashed = self._trace.exists() and self._trace.stat().st_size > 0
        self.quarantines = {task: self._recall(task, has_crashed=has_crashed) for task in TASKS}

    @contextmanager
    def watching(self) -> Iterator[None]:
        """A fault in native code leaves its trace in the file. A kill from outside leaves none."""
        was_enabled = faulthandler.is_enabled()
        with self._trace.open("w") as trace:
            faulthandler.enable(trace)
            try:
                yield
            finally:
                faulthandler.disable()
                if was_enabled:
                    faulthandler.enable(2)

    def note(self, task: Task, keys: Sequence[str]) -> None:
        """Record the jobs that are now with the model."""
        quarantine = self.quarantines[task]
        with suppress(OSError):
            self._file(task).write_text(
                json.dumps([keys, quarantine.solo_calls, quarantine.strikes])
            )

    def _recall(self, task: Task, *, has_crashed: bool) -> Quarantine:
        try:
            keys, *known = json.loads(self._file(task).read_text())
        except (OSError, ValueError):
            return Quarantine()
        quarantine = Quarantine(*known)
        if has_crashed:
            quarantine.crashed(keys)
        return quarantine

    def _file(self, task: Task) -> Path:
        return self._folder / f"last-call-{task}.json"
