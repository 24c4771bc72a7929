"""How title models are refitted and judged."""

import math
from dataclasses import replace
from pathlib import Path

from gistline.model_server.manifest import FILE_NAME
from gistline.model_server.titles.checking.editor import NONE_PASSED
from gistline.model_server.titles.checking.grounding import invented_facts
from gistline.model_server.titles.ranking.salience import SALIENCE_FILE
from gistline.pipelines.sources.locations import InputFile
from gistline.schemas.inference import Task, TitleReply, TitleRequest
from gistline.training.network import finish
from gistline.training.recipe import Schedule
from gistline.training.refit.examples import Example, Harvest, Judged, Sources, TooLittleDataError
from gistline.training.refit.issue_harvest import example_of, harvest_issues
from gistline.training.run import Run
from gistline.training.titles.issues import read_titled_issues
from gistline.training.titles.metrics import ROUGES, rouge_by_issue
from gistline.training.titles.pairs import Pair, plain_title, prepared_body, supported_pair
from gistline.training.titles.ranker import train_ranker
from gistline.training.titles.train import loss_on_pairs, train_writer

_VALIDATION_PAIRS = 96
_MIN_PAIRS = 8
_RANKER = Schedule(3e-3, 32, epochs=2, weight_decay=0.05, steps_per_validation=100)
_RANKERS_TIME = 0.03


class TitleCourse:
    task: Task = "titles"
    metrics: tuple[str, ...] = ROUGES
    min_new = 100
    max_held_out = 600
    requests_per_turn = 64

    def harvest(self, sources: Sources) -> Harvest:
        return harvest_issues(sources)

    def regression_set(self, files: list[InputFile]) -> list[Example]:
        return [example_of(issue) for issue in read_titled_issues(files) if issue.body.strip()]

    def train(self, examples: list[Example], work: Path, run: Run) -> Path:
        """The writer, and then its ranker if it has one."""
        assert run.start is not None
        training, validation = _pairs(examples, run)
        has_ranker = (run.start / SALIENCE_FILE).exists()
        share = _RANKERS_TIME if has_ranker else 0.0
        writer, ranked = work / "writer", work / "ranked"
        data = {"issues": len(examples), "pair_filter": "supported"}
        if not (writer / FILE_NAME).exists():
            writer.mkdir(exist_ok=True)
            finish(train_writer(training, validation, writer, _for(run, 1 - share), data), writer)
        if has_ranker and not (ranked / FILE_NAME).exists():
            ranked.mkdir(exist_ok=True)
            recipe = replace(run.recipe, schedule=_RANKER)
            step = replace(_for(run, share), recipe=recipe, start=writer)
            finish(train_ranker(training, validation, ranked, step, data, afresh=False), ranked)
        return ranked if has_ranker else writer

    def loss(self, examples: list[Example], run: Run) -> float:
        max_chars = run.recipe.design.tokenization.source_chars
        pairs = [
            Pair(prepared_body(issue.body, max_chars), plain_title(issue.title), issue.body)
            for issue in (example.item for example in examples)
        ]
        return loss_on_pairs(pairs, run)

    def request(self, example: Example) -> bytes:
        return TitleRequest(body=example.item.body).model_dump_json().encode()

    def judge(self, example: Example, answer: bytes) -> Judged:
        reply, issue = TitleReply.model_validate_json(answer), example.item
        title = reply.title or ""
        scores = {name: found[0] for name, found in rouge_by_issue([title], [issue.title]).items()}
        is_ungrounded = NONE_PASSED in (reply.reason or "") or invented_facts(title, issue.body)
        return Judged(scores, title, bool(is_ungrounded), reply.status == "failed", reply.trust)


def _pairs(examples: list[Example], run: Run) -> tuple[list[Pair], list[Pair]]:
    """A title keeps its prefix, which is its project's custom. One that was edited comes twice."""
    max_chars = run.recipe.design.tokenization.source_chars
    found = [
        (pair, example.is_edited)
        for example in examples
        if (pair := supported_pair(plain_title(example.item.title), example.item.body, max_chars))
    ]
    if len(found) < _MIN_PAIRS:
        raise TooLittleDataError(
            f"Only {len(found)} of {len(examples):,} titles to train on could be written from "
            "their bodies."
        )
    size = min(_VALIDATION_PAIRS, math.ceil(len(found) / 10))
    edited = [pair for pair, is_edited in found[size:] if is_edited]
    return edited + [pair for pair, _ in found[size:]], [pair for pair, _ in found[:size]]


def _for(run: Run, share: float) -> Run:
    return replace(run, max_minutes=run.max_minutes and share * run.max_minutes)
