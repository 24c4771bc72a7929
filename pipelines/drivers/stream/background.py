"""Slow work on other threads, so that one thread can own the state and never wait for a network."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


class Background:
    """At most one task of each name runs. Its threads are daemons: a stop may abandon them."""

    def __init__(self) -> None:
        self.running: set[str] = set()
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

        self.running.add(name)
        Thread(target=run, name=f"background {name}", daemon=True).start()

    def collect(self, only: str | None = None) -> None:
        """Finish the tasks that have ended. One whose `then` raises stays first in line."""
        for ended in self._ended.copy():
            name, then = ended
            if only in (None, name):
                then()
                self._ended.remove(ended)
                self.running.remove(name)

    def wait(self, seconds: float) -> None:
        """Return once the bell has rung, which the end of a task does."""
        with suppress(Empty):
            self._bell.get(timeout=seconds)
            while True:
                self._bell.get_nowait()

    def ring(self) -> None:
        self._bell.put(None)
