"""The lock that gives a folder one writer. The system frees it however its holder ends."""

import fcntl
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Literal

from gistline.pipelines.storage.files import Disk
from gistline.pipelines.storage.folder import Folder
from gistline.schemas.errors import GistlineError

log = logging.getLogger(__name__)

_LOCK = "_state/lock"

Role = Literal["job", "compact"]


class FolderInUseError(GistlineError):
    """Another process holds the lock."""


@contextmanager
def writer_lock(folder: Path, role: Role) -> Iterator[None]:
    """A job waits for `gistline compact` to finish. Any other second writer is refused."""
    path = folder / _LOCK
    with path.open("ab", buffering=0) as lock:
        for attempt in count():
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            # A holder names its role just after it has the lock, so the first look may be early.
            if attempt and (role, path.read_bytes()) != ("job", b"compact"):
                raise FolderInUseError(
                    f"Another Gistline process is writing to {folder}. Stop it, or choose another "
                    "--out."
                )
            if attempt == 1:
                log.info("Waiting for `gistline compact` to finish with %s.", folder)
            time.sleep(0.2)
        lock.truncate(0)
        with suppress(OSError):
            lock.write(role.encode())
        yield


def is_being_written(folder: Folder) -> bool:
    """By a job on this machine. One that starts just now tries again, so this does no harm."""
    if not isinstance(folder.storage, Disk):
        return False
    try:
        with suppress(FileNotFoundError), folder.storage.path(_LOCK).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False
