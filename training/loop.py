"""The training loop: seeded, bounded in time, resumable, and it keeps the best weights."""

import hashlib
import logging
import math
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from gistline.model_server.manifest import fingerprint
from gistline.schemas.errors import GistlineError
from gistline.training.batches import E, batches_by_length
from gistline.training.checkpoints import RunState, Weights, load_checkpoint, save_checkpoint
from gistline.training.recipe import Schedule
from gistline.training.run import Run

log = logging.getLogger(__name__)

N = TypeVar("N", bound=nn.Module)

_SECONDS_PER_CHECKPOINT = 60
_TRAINING_PER_SAVING = 30  # A large network is saved less often, so that saving costs little.


def fit(
    network: N,
    loss_of: Callable[[N, list[E], float], Tensor],
    training: list[E],
    validation: list[E],
    run: Run,
    *,
    checkpoint: Path,
    data_hash: str,
    keep_start: bool = False,
) -> dict[str, Any]:
    """Train the unfrozen weights, leave those of least validation loss, and describe the run.

    `loss_of` takes a batch and the label smoothing. The learning rate falls to zero with the steps
    or with the time, whichever runs out first. With `keep_start` the first weights compete too.
    """
    schedule = run.recipe.schedule
    assert schedule is not None
    weights: Weights = {name: w for name, w in network.named_parameters() if w.requires_grad}
    best = {name: weight.detach().clone() for name, weight in weights.items()}
    optimizer = torch.optim.AdamW(
        _groups(weights, schedule), weight_decay=schedule.weight_decay, fused=True
    )
    steps = _plan_steps(training, schedule, run.seed)
    identity = run.recipe, run.seed, run.start and fingerprint(run.start), data_hash
    state = RunState(hashlib.sha256(repr(identity).encode()).hexdigest())

    def share_done() -> float:
        by_time = state.seconds / (run.max_minutes * 60) if run.max_minutes else 0.0
        return max(state.step / len(steps), by_time)

    def losses(batches: list[list[E]], smoothing: float) -> Iterator[Tensor]:
        """They add up to the mean loss of all the batches."""
        sizes = [sum(example.weight for example in batch) for batch in batches]
        for batch, size in zip(batches, sizes, strict=True):
            yield size / sum(sizes) * loss_of(network, batch, smoothing)

    def validate() -> None:
        network.eval()
        batches = batches_by_length(validation, schedule.batch_size, random.Random(0))
        with torch.no_grad():
            loss = sum(part.item() for part in losses(batches, 0.0))
        log.info("Step %d: validation loss %.3f.", state.step, loss)
        if loss < state.best_loss:
            state.best_loss, state.best_step = loss, state.step
            best.update({name: weight.detach().clone() for name, weight in weights.items()})

    def learn(batches: list[list[E]], done: float) -> float:
        network.train()
        torch.manual_seed(run.seed + state.step)  # Dropout is then the same after a resume.
        loss = 0.0
        for part in losses(batches, schedule.label_smoothing):
            part.backward()  # type: ignore[no-untyped-call]
            loss += part.item()
        if not math.isfinite(loss):
            raise GistlineError(
                f"Training diverged at step {state.step + 1}. Lower --learning-rate; "
                "`train` also needs another --out."
            )
        for group in optimizer.param_groups:
            warmup = min(1.0, (done + 1 / len(steps)) / group["warmup_share"])
            group["lr"] = group["peak"] * warmup * (1 - done)
        nn.utils.clip_grad_norm_(weights.values(), schedule.max_gradient_norm)
        optimizer.step()
        optimizer.zero_grad()
        return loss

    if checkpoint.exists():
        state = load_checkpoint(checkpoint, state.run_id, weights, best, optimizer)
        log.info("Resuming after step %d.", state.step)
    elif keep_start:
        validate()

    save_at = state.seconds + _SECONDS_PER_CHECKPOINT
    while (done := share_done()) < 1:
        started = time.monotonic()
        loss = learn(steps[state.step], done)
        state.examples_seen += sum(map(len, steps[state.step]))
        state.step += 1
        if state.step % schedule.steps_per_validation == 0:
            validate()
        state.seconds += time.monotonic() - started
        if state.seconds >= save_at:
            started = time.monotonic()
            save_checkpoint(checkpoint, state, weights, best, optimizer)
            pause = _TRAINING_PER_SAVING * (time.monotonic() - started)
            save_at = state.seconds + max(_SECONDS_PER_CHECKPOINT, pause)
            log.info(
                "Step %d of %d: loss %.3f, %.1f pairs/s, %.0f%% done.",
                *(state.step, len(steps), loss),
                *(state.examples_seen / state.seconds, 100 * min(1.0, share_done())),
            )

    if state.step % schedule.steps_per_validation:
        validate()
    for name, weight in weights.items():
        weight.data.copy_(best[name])
    return {
        "settings": asdict(schedule),
        "seed": run.seed,
        "device": next(iter(weights.values())).device.type,
        "threads": torch.get_num_threads(),
        "steps": state.step,
        "best_step": state.best_step,
        "pairs_seen": state.examples_seen,
        "minutes": round(state.seconds / 60, 1),
        "validation_loss": round(state.best_loss, 4),
    }


def _groups(weights: Weights, schedule: Schedule) -> list[dict[str, Any]]:
    """Adam keeps no state across weights, so each group is as an optimizer of its own."""
    others = schedule.learning_rate, schedule.warmup_share
    encoder = schedule.encoder_rate_and_warmup or others
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, weight in weights.items():
        settings = encoder if name.startswith("encoder.") else others
        groups.setdefault(settings, []).append(weight)
    return [
        {"params": members, "peak": rate, "warmup_share": share}
        for (rate, share), members in groups.items()
    ]


def _plan_steps(examples: list[E], schedule: Schedule, seed: int) -> list[list[list[E]]]:
    """The batches of each step."""
    rng = random.Random(seed)
    batches = [
        batch
        for _ in range(schedule.epochs)
        for batch in batches_by_length(
            examples, schedule.batch_size, rng, in_order=schedule.in_order
        )
    ]
    size = schedule.accumulation
    steps = [batches[start : start + size] for start in range(0, len(batches), size)]
    return steps[: schedule.max_steps]
