"""The lock that gives a model repository one refit at a time, however its holder ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from gistline.model_server.versions import PRIVATE
from gistline.schemas.errors import GistlineError


@contextmanager
def refit_lock(repository: Path, *, wait: bool = False) -> Iterator[None]:
    lock = FileLock(repository / PRIVATE / "refit.lock")
    try:
        lock.acquire(blocking=wait, poll_interval=1)
    except Timeout:
        raise GistlineError(
            f"Another refit is running on {repository}. Try again when it has finished."
        ) from None
    except OSError as error:
        raise GistlineError(f"Cannot write to {repository}: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()
