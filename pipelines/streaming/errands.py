"""Slow work on other threads, so that one thread can own the state and never wait for a network."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


class Errands:
    """At most one errand of each name is out. Its threads are daemons: a stop may abandon them."""

    def __init__(self) -> None:
        self.out: set[str] = set()
        self._ended: list[tuple[str, Callable[[], None]]] = []
        self._bell: SimpleQueue[None] = SimpleQueue()  # Unlike an Event, safe in a signal handler.

    def start(self, name: str, work: Callable[[], T], then: Callable[[Future[T]], None]) -> None:
        """Run `work` on a new thread. `collect` later calls `then` with its result or error."""

        def run() -> None:
            outcome: Future[T] = Future()
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)
            self._ended.append((name, lambda: then(outcome)))
            self.ring()

        self.out.add(name)
        Thread(target=run, name=f"errand {name}", daemon=True).start()

    def collect(self, only: str | None = None) -> None:
        """Finish the errands that have ended. One whose `then` raises stays first in line."""
        for ended in self._ended.copy():
            name, then = ended
            if only in (None, name):
                then()
                self._ended.remove(ended)
                self.out.remove(name)

    def wait(self, seconds: float) -> None:
        """Return once the bell has rung, which the end of an errand does."""
        with suppress(Empty):
            self._bell.get(timeout=seconds)
            while True:
                self._bell.get_nowait()

    def ring(self) -> None:
        self._bell.put(None)


class Backoff:
    """Spaces out the attempts on something that fails."""

    def __init__(self, first: float = 1.0, longest: float = 15.0) -> None:
        self._first, self._longest = first, longest
        self.seconds = 0.0
        self._until = 0.0

    def is_over(self) -> bool:
        return time.monotonic() >= self._until

    def failed(self) -> None:
        self.seconds = min(self._longest, self.seconds * 2 or self._first)
        self._until = time.monotonic() + self.seconds

    def succeeded(self) -> None:
        self.seconds = self._until = 0.0
