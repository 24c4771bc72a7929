"""Bring a folder in object storage to this machine, for the commands that read files."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gistline.pipelines.settings import is_uri
from gistline.pipelines.shared.storage import Storage
from gistline.schemas.errors import GistlineError


@contextmanager
def on_this_machine(address: str, parts: Iterable[str]) -> Iterator[Path]:
    """A path is used as it is. Of a URI, these subfolders are copied for the time being."""
    if not is_uri(address):
        yield Path(address)
        return
    storage = Storage.at(address)
    if not storage.names("_state"):
        raise GistlineError(f"{storage} is no output folder. Name the one that was given to --out.")
    with tempfile.TemporaryDirectory(prefix="gistline-") as temporary:
        copy = Path(temporary, str(storage).rstrip("/").rpartition("/")[2].lstrip(".") or "out")
        for part in parts:
            _copy(storage, part, copy / part)
        yield copy


def _copy(storage: Storage, part: str, target: Path) -> None:
    """A merged file appears before those that it replaces go, so the next listing has it."""
    target.mkdir(parents=True, exist_ok=True)
    tried: set[str] = set()
    while True:
        names = set(storage.names(part)) - tried
        tried |= names
        if all([storage.download(f"{part}/{name}", target / name) for name in names]):  # noqa: C419
            return
