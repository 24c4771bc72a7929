"""The settings that the backfill and the stream share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from schemas.limits import DEFAULT_MAX_WORDS


@dataclass(frozen=True)
class Settings:
    out: Path
    server: str | None = None
    """Triton's gRPC address. Without it the models run in process."""
    models: tuple[Path, ...] = ()
    """Model folders to run in process, in place of the shipped ones."""
    max_words: int = DEFAULT_MAX_WORDS
    method: Literal["abstractive", "extractive"] | None = None
    """How to summarize. None for the model's default."""
    blocked_words: Path | None = None
    """A file of words. A comment that holds one is kept out of summaries."""
    refresh_interval: float = 10.0
    """The least seconds between two summaries of a thread."""
    wait: float = 60.0
    """Seconds to wait at the start for the broker and the model server."""
    deadline: float = 300.0
    """Seconds that one call to the model server may take."""
    beam_arguments: tuple[str, ...] = ()
