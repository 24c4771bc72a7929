"""Tell of the input lines that training and scoring leave out."""

import logging

log = logging.getLogger(__name__)

_SHOWN = 5


class BadLines:
    def __init__(self) -> None:
        self._count = 0

    def add(self, origin: str, reason: str) -> None:
        self._count += 1
        if self._count <= _SHOWN:
            log.warning("%s: %s", origin, reason)

    def report(self) -> None:
        if self._count:
            log.warning("Left out %s bad lines.", f"{self._count:,}")
