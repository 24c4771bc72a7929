"""Run a repository's live version in this process, and follow it as Triton would."""

import logging
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from gistline.model_server.engines import Engine, proven_engine
from gistline.model_server.versions import Versions, seed_repository
from gistline.schemas.inference import Task

log = logging.getLogger(__name__)


class Follower:
    """It changes version between calls. The old one answers on if the new one does not work."""

    def __init__(self, repository: Path, task: Task) -> None:
        seed_repository(repository)
        self._versions = Versions(repository, task)
        self._offered = self._versions.live()
        self._folder, self._engine = self._versions.load_newest(proven_engine)

    def answer(self, requests: Sequence[bytes]) -> list[bytes]:
        if (live := self._versions.live()) != self._offered:
            self._offered, before = live, self._folder
            self._folder, self._engine = self._versions.load_newest(self._load)
            if self._folder != before:
                log.info("Now using %s.", self._engine.label, extra={"event": "new_model"})
        return self._engine.answer(requests)

    def _load(self, folder: Path) -> Engine:
        return self._engine if folder == self._folder else proven_engine(folder)


@cache
def load_follower(repository: Path, task: Task) -> Follower:
    return Follower(repository, task)
