"""Train the encoder-decoder into a model folder, whatever its task."""

import random
import shutil
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor

from gistline.model_server.hub import fetch_base_model
from gistline.model_server.manifest import FILE_NAME, Manifest, read_manifest
from gistline.model_server.networks.assembly import assemble, check_base
from gistline.model_server.networks.int8 import quantize_frozen_layers
from gistline.model_server.networks.judge import JudgeNetwork
from gistline.model_server.networks.output import CopyHead
from gistline.model_server.networks.seq2seq import Seq2Seq
from gistline.model_server.networks.weights import load_weights, save_weights
from gistline.model_server.vocabulary import Vocabulary
from gistline.schemas.errors import GistlineError, UsageError
from gistline.training.batches import E, batches_by_length
from gistline.training.loop import fit
from gistline.training.priming import prime
from gistline.training.run import Run
from gistline.training.sequences import Sequences, sequence_loss

CHECKPOINT = Path("checkpoint", "run.safetensors")

N = TypeVar("N", bound=Seq2Seq | JudgeNetwork)


def begin(out: Path, run: Run) -> None:
    """Refuse what cannot work, before the slow part."""
    refuse_taken(out)
    _check_start(run)
    out.mkdir(parents=True, exist_ok=True)
    if run.recipe.base_model:
        base = fetch_base_model(run.recipe.base_model)
        check_base(run.recipe.design, base, takes_t5=run.recipe.trains == "part")


def refuse_taken(out: Path) -> None:
    if (out / FILE_NAME).exists():
        raise GistlineError(f"{out} already holds a model. Choose another --out.")


def blank_manifest(run: Run) -> Manifest:
    recipe = run.recipe
    return Manifest(
        task=recipe.task,
        name=run.name,
        recipe=run.name,
        base_model=recipe.base_model,
        design=recipe.design,
    )


def train_network(
    vocabulary: Vocabulary,
    loss_of: Callable[[Seq2Seq, list[E], float], Tensor],
    training: list[E],
    validation: list[E],
    run: Run,
    *,
    out: Path,
    data_hash: str,
    written: Iterable[int] = (),
) -> Manifest:
    """Write the weights into `out`, and return their manifest.

    A short vocabulary is chosen from `written`, the tokens of the targets.
    """
    base = fetch_base_model(run.recipe.base_model) if run.recipe.base_model else None
    network = assemble(run.recipe.design.architecture, base, vocabulary)
    counts = Counter(written)
    if isinstance(network.head, CopyHead) and network.head.generated_W is not None:
        _choose_vocabulary(network.head, vocabulary, counts)
    if run.recipe.primed:
        prime(network, counts)
    return fit_into(out, network, loss_of, training, validation, run, data_hash=data_hash)


@torch.no_grad()
def _choose_vocabulary(head: CopyHead, vocabulary: Vocabulary, counts: Counter[int]) -> None:
    """The special tokens and the commonest, each at first as likely as it is common."""
    assert head.generated_W is not None
    special = [vocabulary.padding, vocabulary.unknown, *vocabulary.prefix, vocabulary.end]
    common = [token for token, _ in counts.most_common() if token < vocabulary.size]
    size = len(head.generated_W)
    chosen = list(dict.fromkeys([*special, *common, *range(size)]))[:size]
    head.generated_W.copy_(torch.tensor(chosen))
    head.bias_V.copy_(torch.tensor([counts[token] + 1 for token in chosen]).log())


def fit_into(
    out: Path,
    network: N,
    loss_of: Callable[[N, list[E], float], Tensor],
    training: list[E],
    validation: list[E],
    run: Run,
    *,
    data_hash: str,
) -> Manifest:
    """The same for a network that is assembled already."""
    manifest = blank_manifest(run)
    history: dict[str, Any] = {}
    if run.start:
        start = read_manifest(run.start)
        load_weights(network, run.start, only_adapter=start.design.is_adapter_alone)
        budget = {key: start.training.get(key) for key in ("pairs_seen", "minutes", "device")}
        earlier: list[Any] = start.training.get("earlier", [])
        history["earlier"] = [*earlier, {"model": start.label(run.start)} | budget]
    on_cpu = network.device.type == "cpu"
    if on_cpu and not (isinstance(network, Seq2Seq) and network.halve_frozen_layers()):
        quantize_frozen_layers(network)
    report = fit(
        network,
        loss_of,
        training,
        validation,
        run,
        checkpoint=out / CHECKPOINT,
        data_hash=data_hash,
        keep_start=run.start is not None,
    )
    save_weights(network, out, manifest.base_model)
    manifest.scores = {"validation_loss": report.pop("validation_loss")}
    manifest.training = report | history
    return manifest


@torch.no_grad()
def mean_loss(vocabulary: Vocabulary, examples: list[Sequences], run: Run) -> float:
    """How surprised the model in `run.start` is by the targets, in nats a token."""
    assert run.start is not None
    base = fetch_base_model(run.recipe.base_model) if run.recipe.base_model else None
    network = assemble(run.recipe.design.architecture, base, vocabulary).eval()
    load_weights(network, run.start)
    total = sum(
        sum(example.weight for example in batch) * sequence_loss(network, batch, 0.0).item()
        for batch in batches_by_length(examples, 8, random.Random(0))
    )
    return total / max(1, sum(example.weight for example in examples))


def finish(manifest: Manifest, out: Path) -> None:
    manifest.write(out)  # Last: a folder with a manifest is complete.
    shutil.rmtree(out / CHECKPOINT.parent, ignore_errors=True)


def _check_start(run: Run) -> None:
    """A ranker goes with any network, and a plain adapter may gain a copy head."""
    recipe = run.recipe
    if run.start is None:
        if recipe.trains == "ranker":
            raise UsageError("A ranker is added to a model. Name that model with --from.")
        return
    start = read_manifest(run.start)
    theirs, ours = start.design.architecture, recipe.design.architecture
    if theirs.is_plain_seq2seq:
        ours = ours.model_copy(update={"copy_head": False})
    fits = recipe.trains == "ranker" or (start.base_model, theirs) == (recipe.base_model, ours)
    method = recipe.design.method if recipe.trains == "part" else "network"
    if not (
        fits and recipe.schedule and (start.task, start.design.method) == (recipe.task, method)
    ):
        raise UsageError(
            f"Training cannot go on from {run.start} with this recipe and base model. It was made "
            f"by the recipe {start.recipe!r} over {start.base_model or 'no base model'}."
        )
