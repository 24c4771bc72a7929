"""The parts of a thread model. Each is a folder inside the model's, with a manifest of its own."""

from pathlib import Path
from typing import Literal, get_args

Part = Literal["writer", "judge", "judge-multilingual"]
PARTS: tuple[Part, ...] = get_args(Part)

SHIPPED_REPOSITORY = Path(__file__).parent / "repository"


def part_of(folder: Path, part: Part) -> Path:
    """The model's own, or else the shipped one."""
    own = folder / part
    return own if own.is_dir() else SHIPPED_REPOSITORY / "threads" / "1" / part
