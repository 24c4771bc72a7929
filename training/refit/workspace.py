"""The folder of a cycle that is under way, which lets it resume after a kill."""

import logging
import shutil
from collections.abc import Callable, Container
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from gistline.training.refit.split import Split

log = logging.getLogger(__name__)


class _Plan(BaseModel):
    identity: str
    split: Split


def resumed_or_new(
    work: Path, identity: str, keys: Container[str], split: Callable[[], Split]
) -> Split:
    """A cycle goes on with its own examples, however many have come since.

    If one has been deleted or changed, or `identity` has, what was learned so far is dropped.
    """
    path = work / "plan.json"
    with suppress(FileNotFoundError, ValidationError):
        plan = _Plan.model_validate_json(path.read_bytes())
        used = plan.split.training + plan.split.held_out
        if plan.identity == identity and all(key in keys for key in used):
            log.info("Resuming the refit that was cut short.")
            return plan.split
        log.info("A refit was cut short, but its data or settings have changed. Starting again.")
    discard(work)
    plan = _Plan(identity=identity, split=split())
    work.mkdir(parents=True)
    path.write_text(plan.model_dump_json(), encoding="utf-8")
    return plan.split


def copy_once(source: Path, target: Path) -> None:
    if not target.exists():
        shutil.copytree(source, target.with_suffix(".partial"), dirs_exist_ok=True).rename(target)


def discard(work: Path) -> None:
    (work / "plan.json").unlink(missing_ok=True)  # First, so that no half of the rest is resumed.
    shutil.rmtree(work, ignore_errors=True)
