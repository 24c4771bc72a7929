"""The parts of a model. Each is a folder inside the model's, with a manifest of its own."""

from pathlib import Path
from typing import Literal, get_args

ThreadPart = Literal["writer", "judge", "judge-multilingual"]
Part = Literal[ThreadPart, "checker"]
THREAD_PARTS: tuple[Part, ...] = get_args(ThreadPart)
PARTS: tuple[Part, ...] = get_args(Part)

SHIPPED_REPOSITORY = Path(__file__).parent / "repository"


def part_of(folder: Path, part: Part) -> Path:
    """The model's own, or else the shipped one."""
    own, task = folder / part, "threads" if part in THREAD_PARTS else "titles"
    return own if own.is_dir() else SHIPPED_REPOSITORY / task / "1" / part
