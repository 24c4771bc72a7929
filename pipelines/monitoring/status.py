"""How a stream is doing. It keeps this in its folder, where `gistline status` reads it."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from gistline.pipelines.storage.folder import Folder
from gistline.pipelines.storage.lock import is_being_written
from gistline.schemas.errors import GistlineError
from gistline.schemas.inference import TASKS, Task

Part = Literal[
    "kafka", "partitions", "registry", "titles", "threads", "disk", "upkeep", "group", "output"
]

_FILE = "_state/status.json"
_VITAL: tuple[Part, ...] = (
    "disk",
    "kafka",
    "partitions",
    "registry",
    "titles",
    "threads",
    "output",
)


class Trouble(BaseModel):
    since: float
    message: str


class ModelStatus(BaseModel):
    waiting: int = 0
    behind_since: float | None = None
    """When the oldest change came that should show in a row and does not yet."""
    calling_since: float | None = None
    calls: int = 0
    failed_calls: int = 0
    requests: int = 0
    seconds: float = 0.0


class Status(BaseModel):
    """Times are epoch seconds. Counts are since `started_at`."""

    state: Literal["starting", "running", "stopped"] = "starting"
    started_at: float
    updated_at: float
    committed_at: float
    unhealthy_after: float
    lag: dict[str, dict[int, int]] = {}
    """By topic and partition."""
    records: int = 0
    rows: Counter[str] = Counter()
    rejects: Counter[str] = Counter()
    skips: Counter[str] = Counter()
    ignored: Counter[str] = Counter()
    models: dict[Task, ModelStatus] = Field(
        default_factory=lambda: {t: ModelStatus() for t in TASKS}
    )
    unpublished_rows: int = 0
    unpurged_since: float | None = None
    troubles: dict[Part, Trouble] = {}

    def problem(self, now: float) -> str | None:
        """Why the stream is not healthy, if it is not."""
        if self.state != "running":
            return f"The stream is {'starting' if self.state == 'starting' else 'not running'}."
        limit = now - self.unhealthy_after
        for part in _VITAL:
            if (trouble := self.troubles.get(part)) and trouble.since < limit:
                return f"For {now - trouble.since:.0f} s: {trouble.message}"
        if self.committed_at < limit:
            return f"Nothing was committed for {now - self.committed_at:.0f} s."
        for task, model in self.models.items():
            if model.calling_since and model.calling_since < limit:
                return f"The '{task}' model has not answered for {now - model.calling_since:.0f} s."
        return None


def write_status(folder: Path, status: Status) -> None:
    """On a full disk the old file stays, and its age tells that something is wrong."""
    partial = (folder / _FILE).with_suffix(".partial")
    with suppress(OSError):
        partial.write_text(status.model_dump_json())
        partial.replace(folder / _FILE)


def read_status(folder: Folder) -> Status | None:
    """None unless one machine's stream has run there."""
    if (content := folder.storage.read(_FILE)) is None:
        return None
    try:
        status = Status.model_validate_json(content)
    except ValidationError:
        raise GistlineError(f"Cannot read {folder}/{_FILE}. A running stream renews it.") from None
    # A stream that was killed could not say so, but it no longer holds the lock.
    return status if is_being_written(folder) else status.model_copy(update={"state": "stopped"})
