"""One task's versions in a Triton repository. The highest in `DIR/TASK` is live.

Each change of fate is one rename, so no kill leaves a half. What Triton must not see, since any
change in `DIR/TASK` makes it load again, is in `DIR/.refit/TASK`.
"""

import logging
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from filelock import FileLock

from gistline.model_server.engines import choose_models
from gistline.model_server.parts import SHIPPED_REPOSITORY
from gistline.schemas.errors import GistlineError
from gistline.schemas.inference import TASKS, Task

log = logging.getLogger(__name__)

PRIVATE = ".refit"
REASON_FILE = "reason.txt"

Fate = Literal["live", "retired", "refused"]
T = TypeVar("T")


class Version(NamedTuple):
    number: int
    fate: Fate
    folder: Path


class Versions:
    def __init__(self, repository: Path, task: Task) -> None:
        self.repository = repository
        self.task = task
        self.private = repository / PRIVATE / task

    def servable(self) -> list[Path]:
        """The live version, then those that a rollback would go back to."""
        folder = self.repository / self.task
        if not (found := _numbered(folder)):
            raise GistlineError(f"{folder} has no version: it needs a model folder named 1, 2, ...")
        return found

    def live(self) -> Path:
        return self.servable()[0]

    def history(self) -> list[Version]:
        """Every version there has been, oldest first."""
        live, *earlier = self.servable()
        folders: dict[Fate, list[Path]] = {
            "live": [live],
            "retired": earlier + _numbered(self.private / "retired"),
            "refused": _numbered(self.private / "refused"),
        }
        return sorted(Version(int(f.name), fate, f) for fate, own in folders.items() for f in own)

    def promote(self, candidate: Path, number: int, parent: Path) -> Path | None:
        """Make a model folder live. None if `parent`, which it was to replace, no longer is."""
        _add_entry_point(candidate, self.task)
        with _changing(self.repository):
            if self.live() != parent:
                return None
            return candidate.rename(parent.with_name(str(number)))

    def set_aside(self, folder: Path, number: int, fate: Fate, reason: str) -> Path:
        target = self.private / fate / str(number)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(target, ignore_errors=True)  # A version added by hand may reuse a number.
        folder.rename(target)
        (target / REASON_FILE).write_text(reason + "\n", encoding="utf-8")
        return target

    def withdraw(self, folder: Path, fate: Fate, reason: str) -> None:
        """Take a version out of service, unless it is the last or another process has done so."""
        with _changing(self.repository):
            if folder in (servable := self.servable()) and len(servable) > 1:
                self.set_aside(folder, int(folder.name), fate, reason)

    def load_newest(self, load: Callable[[Path], T], up_to: int | None = None) -> tuple[Path, T]:
        """The newest version that loads. Those above it are rolled back.

        If none loads, the fault is the machine's and all stay.
        """
        failures: dict[Path, GistlineError] = {}
        for folder in self.servable():
            if up_to is not None and int(folder.name) > up_to:
                continue
            try:
                loaded = load(folder)
            except GistlineError as error:
                failures[folder] = error
                continue
            for broken, cause in failures.items():
                told = {"event": "rollback", "task": self.task, "version": int(broken.name)}
                log.warning("%s Rolling back to version %s.", cause, folder.name, extra=told)
                with suppress(GistlineError):  # The repository may be read-only here.
                    self.withdraw(broken, "refused", f"It was rolled back. {cause}")
            return folder, loaded
        raise next(iter(failures.values()), GistlineError(f"Version {up_to} has been withdrawn."))


def reason_for(folder: Path) -> str | None:
    """Why a version has its fate."""
    path = folder / REASON_FILE
    return path.read_text(encoding="utf-8", errors="replace").strip() if path.exists() else None


def seed_repository(repository: Path, models: Sequence[Path] = ()) -> None:
    """Give each task that has no model yet a version 1: from `models`, or else the shipped one."""
    chosen = choose_models(TASKS, models)
    if all((repository / task).exists() for task in TASKS):
        return
    with _changing(repository):
        for task, folder in chosen.items():
            if not (repository / task).exists():
                staged = repository / PRIVATE / "seed"
                shutil.rmtree(staged, ignore_errors=True)
                shutil.copytree(folder, staged / "1", ignore=shutil.ignore_patterns("__pycache__"))
                versions = shutil.ignore_patterns("[0-9]*")
                shutil.copytree(
                    SHIPPED_REPOSITORY / task, staged, ignore=versions, dirs_exist_ok=True
                )
                _add_entry_point(staged / "1", task)
                staged.rename(repository / task)


@contextmanager
def _changing(repository: Path) -> Iterator[None]:
    try:
        (repository / PRIVATE).mkdir(parents=True, exist_ok=True)
        with FileLock(repository / PRIVATE / "versions.lock"):
            yield
    except OSError as error:
        raise GistlineError(f"Cannot change {repository}: {error.strerror or error}.") from None


def _add_entry_point(folder: Path, task: Task) -> None:
    shutil.copyfile(SHIPPED_REPOSITORY / task / "1" / "model.py", folder / "model.py")
    # A file of this name keeps Python from writing bytecode here, which Triton takes for a change.
    (folder / "__pycache__").touch()


def _numbered(folder: Path) -> list[Path]:
    """Highest first. Like Triton, it passes over a name that starts with 0."""
    found = [f for f in folder.glob("[1-9]*") if f.name.isdecimal() and f.is_dir()]
    return sorted(found, key=lambda version: -int(version.name))
