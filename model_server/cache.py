"""The user's cache of things that are built once: converted models, the Triton server."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from schemas.errors import GistlineError


def cached_folder(name: str, build: Callable[[Path], None]) -> Path:
    """The cache's folder `name`, which `build` fills unless it is there. It appears whole."""
    folder = Path(os.environ.get("GISTLINE_CACHE") or user_cache_path("gistline")).absolute() / name
    if folder.exists():
        return folder
    staged = folder.with_name(f"{folder.name}.partial")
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
            "Set GISTLINE_CACHE to a writable folder with 1 GB free."
        ) from None
    return folder
