"""A refit's settings. This imports nothing heavy, so `gistline --help` can read the defaults."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from gistline.pipelines.settings import Hints

if TYPE_CHECKING:
    from gistline.model_server.serving.tls import Tls


@dataclass(frozen=True)
class Refit:
    task: Literal["titles", "threads"]
    inputs: tuple[str, ...]
    repository: Path
    hints: Hints = field(default_factory=Hints)
    regression: tuple[str, ...] = ()
    """Files to use in place of our own regression set."""
    max_minutes: float = 20.0
    min_new: int | None = None
    max_held_out: int | None = None
    """These two default by task."""
    learning_rate: float | None = None
    epochs: int = 2
    settle_hours: float = 24.0
    keep: int = 5
    server: str | None = None
    server_tls: "Tls | None" = None
    wait: float = 60.0
