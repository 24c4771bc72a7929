"""The training loop: seeded, bounded in time, resumable, and it keeps the best weights."""

import hashlib
import logging
import random
import time
from pathlib import Path
from typing import Any

import torch
from torch.nn.functional import cross_entropy

from training.batches import IGNORED, Example, batches_by_length, pad
from training.checkpoints import RunState, load_checkpoint, save_checkpoint
from training.recipes import Recipe

log = logging.getLogger(__name__)

_SECONDS_PER_CHECKPOINT = 60


def fit(
    model: Any,
    training: list[Example],
    validation: list[Example],
    recipe: Recipe,
    *,
    checkpoint: Path,
    epochs: int,
    max_minutes: float | None,
    seed: int,
) -> RunState:
    """Train a seq2seq model's unfrozen weights, and leave it with those of least validation loss.

    The learning rate falls to zero with the steps or with the time, whichever runs out first.
    """
    model.to("cuda" if torch.cuda.is_available() else "cpu").train()
    weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    best = {name: weight.detach().clone() for name, weight in weights.items()}
    optimizer = torch.optim.AdamW(weights.values(), lr=recipe.learning_rate, fused=True)
    rng = random.Random(seed)
    batches = [
        b for _ in range(epochs) for b in batches_by_length(training, recipe.batch_size, rng)
    ]

    state = RunState(hashlib.sha256(repr((recipe, seed, epochs, training)).encode()).hexdigest())
    if checkpoint.exists():
        state = load_checkpoint(checkpoint, state.run_id, weights, best, optimizer)
        log.info("Resuming after step %d.", state.step)

    def share_done() -> float:
        by_time = state.seconds / (max_minutes * 60) if max_minutes else 0.0
        return max(state.step / len(batches), by_time)

    def validate() -> None:
        loss = _validation_loss(model, validation, recipe.batch_size)
        log.info("Step %d: validation loss %.3f.", state.step, loss)
        if loss < state.best_loss:
            state.best_loss, state.best_step = loss, state.step
            best.update({name: weight.detach().clone() for name, weight in weights.items()})

    saved_at = state.seconds
    while (done := share_done()) < 1:
        started = time.monotonic()
        warmup = min(1.0, (done + 1 / len(batches)) / recipe.warmup_share)
        optimizer.param_groups[0]["lr"] = recipe.learning_rate * warmup * (1 - done)
        torch.manual_seed(seed + state.step)  # Dropout is then the same after a resume.
        batch = batches[state.step]
        loss = _loss(model, batch, recipe.label_smoothing)
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        state.step += 1
        state.examples_seen += len(batch)
        if state.step % recipe.steps_per_validation == 0:
            validate()
        state.seconds += time.monotonic() - started
        if state.seconds - saved_at >= _SECONDS_PER_CHECKPOINT:
            save_checkpoint(checkpoint, state, weights, best, optimizer)
            saved_at = state.seconds
            log.info(
                "Step %d of %d: loss %.3f, %.1f pairs/s, %.0f%% done.",
                *(state.step, len(batches), loss.item()),
                *(state.examples_seen / state.seconds, 100 * min(1.0, share_done())),
            )

    if state.step % recipe.steps_per_validation:
        validate()
    model.load_state_dict(best, strict=False)
    return state


def _loss(model: Any, batch: list[Example], label_smoothing: float) -> torch.Tensor:
    """The mean loss of a target token.

    Shapes: B examples, S source and T target tokens, N real target tokens, D features, V words.
    """
    config, device = model.config, model.device
    source_BS = pad([example.source for example in batch], config.pad_token_id, device)
    shifted = [[config.decoder_start_token_id, *example.target[:-1]] for example in batch]
    target_BT = pad([example.target for example in batch], IGNORED, device)
    with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
        hidden_BTD = (
            model.get_base_model()
            .model(
                input_ids=source_BS,
                attention_mask=source_BS != config.pad_token_id,
                decoder_input_ids=pad(shifted, config.pad_token_id, device),
                use_cache=False,
            )
            .last_hidden_state
        )
        real_BT = target_BT != IGNORED  # The output layer is costly, so padding skips it.
        logits_NV = model.get_output_embeddings()(hidden_BTD[real_BT])
    return cross_entropy(logits_NV.float(), target_BT[real_BT], label_smoothing=label_smoothing)


@torch.no_grad()
def _validation_loss(model: Any, examples: list[Example], batch_size: int) -> float:
    model.eval()
    batches = batches_by_length(examples, batch_size, random.Random(0))
    sizes = [sum(len(example.target) for example in batch) for batch in batches]
    total = sum(_loss(model, b, 0.0).item() * size for b, size in zip(batches, sizes, strict=True))
    model.train()
    return total / sum(sizes)
