"""List a repository's versions, roll one back, and prune the old."""

import shutil
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gistline.model_server.engines import shipped_model
from gistline.model_server.manifest import FILE_NAME, fingerprint, read_manifest
from gistline.model_server.parts import PARTS
from gistline.model_server.versions import REASON_FILE, Version, Versions, reason_for
from gistline.schemas.errors import GistlineError
from gistline.schemas.inference import TASKS, Task

_RECORDS = (FILE_NAME, REASON_FILE)


def list_versions(repository: Path, task: Task | None = None) -> list[dict[str, Any]]:
    return [
        _described(versions.task, version)
        for versions in _tasks_in(repository, task)
        for version in versions.history()
    ]


def roll_back(repository: Path, task: Task | None = None) -> tuple[Task, int, int]:
    """Returns the task, by default the one changed last, and its live version before and after."""
    choices = [v for v in _tasks_in(repository, task) if len(v.servable()) > 1]
    if not choices:
        raise GistlineError(f"{repository} has no earlier {task or 'model'} version to go back to.")
    versions = max(choices, key=lambda choice: choice.live().stat().st_mtime_ns)
    live = versions.live()
    reason = f"It was rolled back by command at {datetime.now(UTC):%Y-%m-%d %H:%M} UTC."
    versions.withdraw(live, "retired", reason)
    return versions.task, int(live.name), int(versions.live().name)


def prune(versions: Versions, keep: int) -> None:
    """Leave `keep` versions to serve, and the newest whatever its fate. The rest leave a record."""
    from gistline.model_server.conversion import forget_converted

    for folder in reversed(versions.servable()[keep:]):
        versions.withdraw(folder, "retired", f"{reason_for(folder) or ''} Pruned.".strip())
    *earlier, newest = versions.history()
    whole = [*versions.servable(), newest.folder]
    kept = [*whole, shipped_model(versions.task)]
    needed = {_fingerprint(network) for folder in kept for network in _networks(folder)}
    for folder in (version.folder for version in earlier if version.folder not in whole):
        for network in _networks(folder):
            if _fingerprint(network) not in {*needed, None}:
                forget_converted(network)
        for path in (path for path in folder.iterdir() if path.name not in _RECORDS):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def _tasks_in(repository: Path, task: Task | None) -> list[Versions]:
    tasks = [t for t in TASKS if task in (None, t) and (repository / t).is_dir()]
    if not tasks:
        raise GistlineError(
            f"{repository} holds no models. `gistline refit` or `gistline serve` with --models "
            "starts it with the shipped ones."
        )
    return [Versions(repository, task) for task in tasks]


def _described(task: Task, version: Version) -> dict[str, Any]:
    described: dict[str, Any] = {"task": task, "version": version.number, "fate": version.fate}
    described |= {"reason": reason_for(version.folder), "name": None, "data": {}, "scores": {}}
    with suppress(GistlineError):  # A damaged manifest may be why it was rolled back.
        manifest = read_manifest(version.folder)
        described |= manifest.model_dump(include={"name", "data", "training", "scores"})
    return described


def _networks(folder: Path) -> list[Path]:
    """The model and its parts, as far as they have weights."""
    return [f for f in (folder, *map(folder.joinpath, PARTS)) if any(f.glob("*.safetensors"))]


def _fingerprint(folder: Path) -> str | None:
    with suppress(GistlineError):
        return fingerprint(folder)
    return None
