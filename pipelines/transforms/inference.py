"""Titles and summaries through `RunInference`, on Triton or in process."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.ml.inference.base import ModelHandler, RunInference

from gistline.model_server.engines import Engine, choose_models, load_engine
from gistline.model_server.following import Follower, load_follower
from gistline.model_server.outside.writer import WithWriter
from gistline.model_server.serving.client import TritonClient
from gistline.model_server.serving.tls import Tls
from gistline.pipelines.settings import Settings, Writer
from gistline.pipelines.summarizing import SummaryJob
from gistline.pipelines.titling import TitleJob
from gistline.schemas.errors import GistlineError, UsageError
from gistline.schemas.inference import Task

Job = TitleJob | SummaryJob
Model = Engine | Follower | TritonClient

BATCH_SIZES: dict[Task, int] = {"titles": 64, "threads": 8}
"""Triton's `max_batch_size`."""


@dataclass(frozen=True)
class Outcome:
    """What became of the job at `index`: its result, or the error that kept the model from it."""

    index: int
    result: Any = None
    error: GistlineError | None = None
    was_asked: bool = True
    """False if the answer was known, or an earlier batch had failed."""


class _JobHandler(ModelHandler[tuple[int, Job], Outcome, Model]):
    def __init__(self, task: Task) -> None:
        super().__init__()
        self.task = task
        self.writer: Writer | None = None
        self._batch_size = BATCH_SIZES[task]
        self._error: GistlineError | None = None  # Each pipeline works on a copy of the handler.

    def batch_elements_kwargs(self) -> dict[str, int]:
        size = self._batch_size
        return {"min_batch_size": size, "max_batch_size": size}

    def infer_here(self, jobs: Sequence[Job]) -> list[Outcome]:
        """As `Infer`, inside a transform that must put the results into its own state."""
        handler, numbered, size = copy(self), list(enumerate(jobs)), self._batch_size
        model = self.load_model()
        batches = (numbered[at : at + size] for at in range(0, len(jobs), size))
        return [outcome for batch in batches for outcome in handler.run_inference(batch, model)]

    def get_num_bytes(self, batch: Sequence[tuple[int, Job]]) -> int:
        return 0  # Only a metric, for which Beam would pickle the batch.

    def run_inference(
        self,
        batch: Sequence[tuple[int, Job]],
        model: Model,
        inference_args: dict[str, Any] | None = None,
    ) -> Iterator[Outcome]:
        if self._error:  # Or each further batch would wait for its deadline too.
            yield from (Outcome(index, None, self._error, was_asked=False) for index, _ in batch)
            return
        requests = [job.request() for _, job in batch]
        payloads = [request.model_dump_json().encode() if request else None for request in requests]
        distinct = list(dict.fromkeys(filter(None, payloads)))
        try:
            answers = dict(zip(distinct, self._answer(model, distinct), strict=True))
        except GistlineError as error:
            # Raised, it would fail the whole pipeline and lose the batches already answered.
            self._error = error
            yield from (Outcome(index, error=error) for index, _ in batch)
            return
        for (index, job), payload in zip(batch, payloads, strict=True):
            yield Outcome(
                index, job.finish(answers[payload] if payload else None), None, bool(payload)
            )

    def _answer(self, model: Model, requests: Sequence[bytes]) -> list[bytes]:
        if not requests:
            return []
        if self.writer:
            return WithWriter(model.answer, self.writer.connect(), self.task).answer(requests)
        return model.answer(requests)


class TritonHandler(_JobHandler):
    def __init__(self, task: Task, address: str, deadline: float, tls: Tls | None) -> None:
        super().__init__(task)
        self._address = address
        self._deadline = deadline
        self._tls = tls

    def load_model(self) -> TritonClient:
        return _connect(self._address, self.task, self._deadline, self._tls)


class InProcessHandler(_JobHandler):
    def __init__(self, task: Task, folder: Path) -> None:
        super().__init__(task)
        self._folder = folder
        if task == "titles":
            self._batch_size *= 8  # The cores then wait less for each other.

    def load_model(self) -> Engine:
        return load_engine(self._folder)


class FollowingHandler(_JobHandler):
    def __init__(self, task: Task, repository: Path) -> None:
        super().__init__(task)
        self._repository = repository

    def load_model(self) -> Follower:
        return load_follower(self._repository, self.task)


Handler = TritonHandler | InProcessHandler | FollowingHandler


def handlers_for(settings: Settings, tasks: Sequence[Task]) -> list[Handler]:
    handlers = _model_handlers(settings, tasks)
    for handler in handlers:
        handler.writer = settings.writer
    return handlers


def _model_handlers(settings: Settings, tasks: Sequence[Task]) -> list[Handler]:
    if settings.server is None and settings.repository:
        if settings.models:
            raise UsageError("Give either a repository (--models) or model folders (--model).")
        return [FollowingHandler(task, settings.repository.resolve()) for task in tasks]
    if settings.server is None:
        folders = choose_models(tasks, settings.models)
        return [InProcessHandler(task, folder) for task, folder in folders.items()]
    if settings.models:
        raise UsageError(
            "--model runs a model in this process, so it does not go with --server. "
            "Give it to `gistline serve` instead."
        )
    return [
        TritonHandler(t, settings.server, settings.deadline, settings.server_tls) for t in tasks
    ]


class Infer(beam.PTransform):
    """From `(index, job)` to `Outcome`. A job whose answer is known costs no model call."""

    def __init__(self, handler: Handler) -> None:
        super().__init__()
        self._handler = handler

    def expand(self, jobs: Any) -> Any:
        return jobs | RunInference(self._handler).with_output_types(Any)


# Beam loads a handler's model anew in each pipeline, and a stream runs one pipeline a batch.
_connect = cache(TritonClient)
