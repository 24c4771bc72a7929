"""The user's cache of things that are built once: converted models, the Triton server."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from gistline.schemas.errors import GistlineError


def cached_folder(name: str, build: Callable[[Path], None]) -> Path:
    """The cache's folder `name`, which `build` fills unless it is there. It appears whole."""
    folder, staged = _places(name)
    if folder.exists():
        return folder.resolve()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                shutil.rmtree(staged, ignore_errors=True)
                build(staged)
                staged.rename(folder)
    except OSError as error:
        raise GistlineError(
            f"Cannot build {folder}: {error.strerror or error}. "
            "Set GISTLINE_CACHE to a writable folder with 5 GB free."
        ) from None
    return folder.resolve()


def is_cached(name: str) -> bool:
    return _places(name)[0].exists()


def forget(name: str) -> None:
    """Remove a folder from the cache, if it is there. It goes whole."""
    folder, staged = _places(name)
    if folder.exists():
        with suppress(OSError), FileLock(f"{folder}.lock"):
            shutil.rmtree(folder.rename(staged))


def _places(name: str) -> tuple[Path, Path]:
    folder = Path(os.environ.get("GISTLINE_CACHE") or user_cache_path("gistline")).absolute() / name
    return folder, folder.with_name(f"{folder.name}.partial")
