"""Cross-validation: which fold an issue is in, and where each fold's model lies."""

import hashlib
from pathlib import Path


def fold_of(text: str, folds: int) -> int:
    """From 1 to `folds`. It depends on the text alone, so copies of an issue stay together."""
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) % folds + 1


def fold_folder(out: Path, fold: int, folds: int) -> Path:
    return out / f"fold-{fold}-of-{folds}"


def fold_folders(out: Path) -> list[Path]:
    """The folders of all folds in order, trained or not. Empty if `out` holds no folds."""
    for first in out.glob("fold-1-of-*"):
        if (count := first.name.removeprefix("fold-1-of-")).isdecimal():
            return [fold_folder(out, fold, int(count)) for fold in range(1, int(count) + 1)]
    return []
