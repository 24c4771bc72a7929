"""How a thread model that has no point writer is refitted: its abstractive network learns."""

from dataclasses import dataclass, replace
from pathlib import Path

from gistline.model_server.manifest import FILE_NAME
from gistline.pipelines.core.fold import Thread
from gistline.pipelines.sources.locations import InputFile
from gistline.schemas.inference import Method, Task, ThreadReply, ThreadRequest
from gistline.training.network import finish
from gistline.training.refit.examples import Example, Harvest, Judged, Sources
from gistline.training.refit.thread_harvest import example_of, harvest_threads
from gistline.training.run import Run
from gistline.training.threads.metrics import score_summary
from gistline.training.threads.reading import read_threads
from gistline.training.threads.train import loss_on_threads, train_on_threads

_COMMENTS_JUDGED = 300  # The most liked. The rest cost time, and the network reads none of them.


@dataclass
class ThreadCourse:
    settle_seconds: float
    languages: tuple[str, ...] | None

    task: Task = "threads"
    metrics: tuple[str, ...] = ("weighted_recall",)
    min_new: int = 20
    max_held_out: int = 40
    requests_per_turn: int = 1
    method: Method = "abstractive"

    def harvest(self, sources: Sources) -> Harvest:
        return harvest_threads(sources, self.settle_seconds, self.languages)

    def regression_set(self, files: list[InputFile]) -> list[Example]:
        return [example_of(stored) for stored in read_threads(files)]

    def train(self, examples: list[Example], work: Path, run: Run) -> Path:
        out = work / "writer"
        if not (out / FILE_NAME).exists():
            out.mkdir(exist_ok=True)
            finish(train_on_threads([example.item.thread for example in examples], out, run), out)
        return out

    def loss(self, examples: list[Example], run: Run) -> float:
        return loss_on_threads([example.item.thread for example in examples], run)

    def request(self, example: Example) -> bytes:
        thread = _cut(example.item.thread)
        request = ThreadRequest(
            title=thread.title,
            description=thread.description,
            comments=thread.comments,
            method=self.method,
        )
        return request.model_dump_json().encode()

    def judge(self, example: Example, answer: bytes) -> Judged:
        reply = ThreadReply.model_validate_json(answer)
        summary = reply.summary or ""
        scores = score_summary(summary, example.item._replace(thread=_cut(example.item.thread)))
        percents = {"weighted_recall": 100 * scores["weighted_recall"]}
        return Judged(percents, summary, reply.method == "extractive", reply.status == "failed")


def _cut(thread: Thread) -> Thread:
    liked = {c.id for c in sorted(thread.comments, key=lambda c: -c.likes)[:_COMMENTS_JUDGED]}
    return replace(thread, comments=[c for c in thread.comments if c.id in liked])
