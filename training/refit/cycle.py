"""One cycle. The live model is touched only by the rename that promotes the candidate."""

import logging
import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from gistline.model_server.engines import proven_engine
from gistline.model_server.manifest import Manifest, fingerprint, read_manifest
from gistline.model_server.serving.client import TritonClient
from gistline.model_server.versions import REASON_FILE, Versions, seed_repository
from gistline.pipelines.sources.locations import find_files
from gistline.pipelines.storage.files import sync
from gistline.schemas.errors import GistlineError, UsageError
from gistline.training.recipe import Recipe
from gistline.training.recipes import find_recipe
from gistline.training.refit import rollout
from gistline.training.refit.catalogue import prune
from gistline.training.refit.examples import (
    REGRESSION_SETS,
    Course,
    Example,
    Sources,
    TooLittleDataError,
    digest,
)
from gistline.training.refit.gate import Check, run_checks, verdict
from gistline.training.refit.lock import refit_lock
from gistline.training.refit.outcome import Outcome, write_metrics
from gistline.training.refit.settings import Refit
from gistline.training.refit.split import MEMORY_FILE, Memory, Split, split_by_time
from gistline.training.refit.trial import try_both
from gistline.training.refit.workspace import copy_once, discard, resumed_or_new
from gistline.training.run import Run

log = logging.getLogger(__name__)

_STEPS_PER_VALIDATION = 60
_MIN_REGRESSION_SET = 4
_CALL_SECONDS = 120.0


def refit(settings: Refit) -> Outcome:
    outcome, started = Outcome(settings.task), time.monotonic()
    versions = Versions(settings.repository.absolute(), settings.task)
    with refit_lock(versions.repository):
        try:
            seed_repository(versions.repository)
            _Cycle(settings, versions, outcome).run()
            prune(versions, settings.keep)
        except TooLittleDataError as error:
            outcome.ending, outcome.reason = "too_little_data", f"Too little new data. {error}"
        finally:
            outcome.seconds = round(time.monotonic() - started, 1)
            with suppress(GistlineError):
                outcome.live_version = int(versions.live().name)
            write_metrics(outcome, versions.repository)
    return outcome


class _Cycle:
    def __init__(self, settings: Refit, versions: Versions, outcome: Outcome) -> None:
        self._settings, self._versions, self._outcome = settings, versions, outcome
        self._sources = Sources.of(settings.inputs, settings.hints)
        self._work = versions.private / "work"
        self._live = versions.live()
        self._number = versions.history()[-1].number + 1
        self._start = self._work / "start"  # A copy, since a rollback may take the live one away.
        writer = self._live / "writer"
        manifest = read_manifest(writer if writer.is_dir() else self._live)
        self._run = Run(
            manifest.recipe, _recipe(manifest, settings), settings.max_minutes, start=self._start
        )
        self._course = _course(manifest, settings)
        self._client = None
        if settings.server:
            self._client = TritonClient(
                settings.server, settings.task, _CALL_SECONDS, settings.server_tls
            )

    def run(self) -> None:
        if self._client:
            rollout.require_serving(self._client, self._versions, self._settings.wait)
        regression, memory = self._regression_set(), self._memory()
        examples = self._harvest(regression)
        split = self._split(examples, memory, regression)
        copy_once(self._live, self._start)
        training = [examples[key] for key in split.training]
        try:
            candidate = self._course.train(training, self._work, self._run)
        except (GistlineError, TooLittleDataError):
            discard(self._work)  # Resumed, it would end the same way for ever.
            raise
        memory.seen.update(split.new)
        memory.learned.update(mark for example in training for mark in (example.name, example.key))
        memory.write(candidate)
        checks = self._gate(candidate, [examples[key] for key in split.held_out], regression)
        self._record(candidate, checks)
        self._decide(candidate, all(check.passed for check in checks), regression[0])
        discard(self._work)

    def _regression_set(self) -> list[Example]:
        own = self._settings.regression
        ours = [REGRESSION_SETS / f"{self._course.task}.jsonl"]
        files = find_files(own, self._settings.hints) if own else find_files(ours)
        examples = self._course.regression_set(files)
        if len(examples) < _MIN_REGRESSION_SET:
            raise UsageError(
                f"--regression needs at least {_MIN_REGRESSION_SET} threads, or issues with a "
                f"title and a body, and has {len(examples)}."
            )
        return examples

    def _memory(self) -> Memory:
        """What the live version has learned, and what any cycle has seen."""
        folders = [v.folder for v in self._versions.history() if (v.folder / MEMORY_FILE).exists()]
        seen = Memory.read(folders[-1]).seen if folders else set()
        return Memory(learned=Memory.read(self._live).learned, seen=seen)

    def _harvest(self, regression: list[Example]) -> dict[str, Example]:
        harvest = self._course.harvest(self._sources).distinct(regression)
        self._left_out = dict(harvest.left_out.most_common())
        self._outcome.examples["usable"] = len(harvest.examples)
        reasons = ", ".join(f"{reason} {count:,}" for reason, count in self._left_out.items())
        log.info("Harvested %s. Left out: %s.", f"{len(harvest.examples):,}", reasons or "none")
        return {example.key: example for example in harvest.examples}

    def _split(
        self, examples: dict[str, Example], memory: Memory, regression: list[Example]
    ) -> Split:
        settings, course = self._settings, self._course
        min_new = course.min_new if settings.min_new is None else settings.min_new
        max_held_out = settings.max_held_out or course.max_held_out
        split = resumed_or_new(
            self._work,
            digest(self._number, fingerprint(self._live), repr(self._run.recipe)),
            examples,
            lambda: split_by_time(list(examples.values()), memory, min_new, max_held_out),
        )
        self._outcome.examples |= {
            "new": len(split.new),
            "training": len(split.training),
            "older": split.older,
            "held_out": len(split.held_out),
            "regression": len(regression),
        }
        log.info(
            "Training from version %s on %d, of which it has had %d. The newest %d are held out.",
            *(self._live.name, len(split.training), split.older, len(split.held_out)),
        )
        return split

    def _gate(
        self, candidate: Path, held_out: list[Example], regression: list[Example]
    ) -> list[Check]:
        folders = [self._start, candidate]
        engines = [proven_engine(self._start)]
        try:
            engines.append(proven_engine(candidate))
        except GistlineError as error:
            failure = f"it does not work ({str(error).rstrip('.')})"
            return [Check(name="failures", passed=False, live=0, candidate=1, failure=failure)]
        showings = try_both(self._course, engines, held_out, regression)
        engines.clear()  # The networks that measure the loss need their memory.
        for folder, showing in zip(folders, showings, strict=True):
            showing.regression_loss = self._course.loss(
                regression, replace(self._run, start=folder)
            )
        checks = run_checks(showings[0], showings[1], self._course.metrics)
        for check in checks:
            log.info("%s %s: %s", "ok  " if check.passed else "FAIL", check.name, check.figures())
        return checks

    def _record(self, candidate: Path, checks: list[Check]) -> None:
        outcome, manifest = self._outcome, read_manifest(candidate)
        outcome.version = manifest.version = self._number
        outcome.reason = verdict(checks)
        outcome.checks = [check.model_dump(exclude={"failure"}) for check in checks]
        manifest.name = read_manifest(self._start).name
        manifest.data |= {"files": self._sources.names(), **outcome.examples}
        manifest.data["left_out"] = self._left_out
        manifest.training["refitted_from"] = int(self._live.name)
        manifest.training["refitted_at"] = datetime.now(UTC).isoformat(timespec="seconds")
        manifest.scores["gate"] = outcome.checks
        manifest.write(candidate)
        (candidate / REASON_FILE).write_text(outcome.reason + "\n", encoding="utf-8")
        for path in (*candidate.rglob("*"), candidate):
            sync(path)

    def _decide(self, candidate: Path, has_passed: bool, example: Example) -> None:
        outcome, versions = self._outcome, self._versions
        promoted = versions.promote(candidate, self._number, self._live) if has_passed else None
        if not promoted:
            if has_passed:
                outcome.reason = (
                    f"Refused: version {self._live.name}, its start, is no longer live."
                )
            versions.set_aside(candidate, self._number, "refused", outcome.reason)
            outcome.ending = "refused"
            return
        request = self._course.request(example)
        trouble = self._client and rollout.confirm(self._client, versions, promoted, request)
        outcome.ending = "rolled_back" if trouble else "promoted"
        outcome.reason = trouble or outcome.reason


def _recipe(manifest: Manifest, settings: Refit) -> Recipe:
    """The live model's own design, so that a refit changes its weights and nothing else."""
    recipe = find_recipe(manifest.task, manifest.recipe)
    if manifest.design.method != "network" or recipe.schedule is None:
        raise GistlineError(
            f"The live model, {manifest.name}, has no network that a refit could train."
        )
    own = manifest.training.get("settings", {})
    rates = {name: own[name] for name in ("learning_rate", "batch_size") if name in own}
    if settings.learning_rate is not None:
        rates["learning_rate"] = settings.learning_rate
    schedule = replace(
        recipe.schedule,
        **rates,
        epochs=settings.epochs,
        steps_per_validation=_STEPS_PER_VALIDATION,
        in_order=True,
    )
    return replace(
        recipe, design=manifest.design, base_model=manifest.base_model, schedule=schedule
    )


def _course(manifest: Manifest, settings: Refit) -> Course:
    """Imported here, so that a refused call does not wait for torch."""
    from gistline.model_server.points.method import WRITTEN_LANGUAGES
    from gistline.training.refit.points import PointCourse
    from gistline.training.refit.threads import ThreadCourse
    from gistline.training.refit.titles import TitleCourse

    if settings.task == "titles":
        return TitleCourse()
    if manifest.recipe == "writer":
        return PointCourse(3_600 * settings.settle_hours, WRITTEN_LANGUAGES)
    return ThreadCourse(3_600 * settings.settle_hours, manifest.design.discussion.languages)
