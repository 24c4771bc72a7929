"""Train the network that writes a comment's point."""

from pathlib import Path

from gistline.model_server.hub import fetch_base_model
from gistline.model_server.manifest import Manifest
from gistline.model_server.titles.proposing.shortlist import (
    learn_shortlist,
    load_shortlist,
    save_shortlist,
)
from gistline.model_server.titles.proposing.tokens import SubwordTokenizer
from gistline.training.network import mean_loss, train_network
from gistline.training.points.lessons import PointLesson
from gistline.training.run import Run
from gistline.training.sequences import Sequences, sequence_loss


def train_writer(
    training: list[PointLesson], validation: list[PointLesson], out: Path, run: Run, data_hash: str
) -> Manifest:
    tokenizer = _tokenizer(run)
    examples, held_out = (_encode(lessons, tokenizer, run) for lessons in (training, validation))
    manifest = train_network(
        tokenizer.vocabulary, sequence_loss, examples, held_out, run, out=out, data_hash=data_hash
    )
    pairs = ((lesson.brief.source(), lesson.point) for lesson in training)
    inherited = load_shortlist(run.start) if run.start else []
    save_shortlist(learn_shortlist(pairs, tokenizer, inherited), out)
    return manifest


def loss_on_points(lessons: list[PointLesson], run: Run) -> float:
    """Of the writer in `run.start`."""
    tokenizer = _tokenizer(run)
    return mean_loss(tokenizer.vocabulary, _encode(lessons, tokenizer, run), run)


def _tokenizer(run: Run) -> SubwordTokenizer:
    return SubwordTokenizer(fetch_base_model(run.recipe.base_model), run.recipe.design)


def _encode(lessons: list[PointLesson], tokenizer: SubwordTokenizer, run: Run) -> list[Sequences]:
    """A point that is too long gets no end, so that the network does not learn to break off."""
    vocabulary, longest = tokenizer.vocabulary, run.recipe.design.tokenization.target_tokens
    examples = []
    for lesson in lessons:
        source = tokenizer.source(lesson.brief.source())
        point = [*tokenizer.title_ids(lesson.point, source), vocabulary.end][: longest + 1]
        examples.append(Sequences(source.ids, [*vocabulary.prefix, *point]))
    return examples
