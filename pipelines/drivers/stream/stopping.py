"""Turn SIGTERM and Ctrl-C into a clean stop. It imports nothing slow, so it can come first."""

import signal
from collections.abc import Callable


class Stop:
    """Until `defer`, and on a second signal, it raises `KeyboardInterrupt`: no commit is harmed."""

    def __init__(self) -> None:
        self.is_asked = False
        self._wake: Callable[[], None] | None = None
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)

    def defer(self, wake: Callable[[], None]) -> None:
        """From now on, the first signal only sets `is_asked` and calls `wake`."""
        self._wake = wake

    def _on_signal(self, *_: object) -> None:
        was_asked, self.is_asked = self.is_asked, True
        if was_asked or self._wake is None:
            raise KeyboardInterrupt
        self._wake()
