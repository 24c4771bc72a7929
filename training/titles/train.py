"""Train a LoRA adapter that writes titles, and save it as a model folder."""

import logging
import shutil
from dataclasses import asdict
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict
from safetensors.torch import save
from transformers import AutoModelForSeq2SeqLM

from model_server.hub import fetch_base_model, quiet_transformers
from model_server.manifest import ADAPTER_FILE, FILE_NAME, Manifest
from model_server.titles.tokens import TitleTokenizer
from schemas.errors import GistlineError
from training.batches import Example
from training.loop import fit
from training.recipes import Recipe
from training.titles.pairs import Pair, read_titled_issues, split_pairs

log = logging.getLogger(__name__)

_MAX_TITLE_TOKENS = 32


def train_titles(
    files: list[Path],
    out: Path,
    recipe_name: str,
    recipe: Recipe,
    *,
    max_pairs: int,
    epochs: int = 1,
    max_minutes: float | None = None,
    seed: int = 0,
) -> Manifest:
    """Train into `out`. The same call after a kill resumes from the checkpoint there."""
    if (out / FILE_NAME).exists():
        raise GistlineError(f"{out} already holds a model. Choose another --out.")
    out.mkdir(parents=True, exist_ok=True)
    base = fetch_base_model(recipe.base_model)
    log.info("Reading and preparing issues.")
    issues = read_titled_issues(files)
    training, validation = split_pairs(issues, max_pairs, recipe.validation_pairs, seed)
    tokenizer = TitleTokenizer(base)
    examples, held_out = _encode(training, tokenizer), _encode(validation, tokenizer)
    if not examples or not held_out:
        raise GistlineError(
            f"Too little to train on: {len(issues):,} issues with a title gave "
            f"{len(examples) + len(held_out)} usable pairs. A pair needs a title of 5 to 15 words "
            "that its body supports."
        )
    data = {
        "files": [file.name for file in files],
        "issues": len(issues),
        "training_pairs": len(examples),
        "validation_pairs": len(held_out),
    }
    del issues
    log.info("Training on %d pairs, validating on %d.", len(examples), len(held_out))

    quiet_transformers()
    torch.manual_seed(seed)
    # A pass or two over a frozen base does not overfit, and dropout is slow on a CPU.
    network = AutoModelForSeq2SeqLM.from_pretrained(
        base, dropout=0.0, attention_dropout=0.0, activation_dropout=0.0
    )
    lora = LoraConfig(
        r=recipe.lora_rank,
        lora_alpha=2 * recipe.lora_rank,
        target_modules=list(recipe.lora_modules),
    )
    model = get_peft_model(network, lora)
    checkpoint = out / "checkpoint" / "run.safetensors"
    state = fit(
        model,
        examples,
        held_out,
        recipe,
        checkpoint=checkpoint,
        epochs=epochs,
        max_minutes=max_minutes,
        seed=seed,
    )

    adapter = get_peft_model_state_dict(model, save_embedding_layers=False)
    # Not save_file, whose file only its owner can read: the server may run as another user.
    weights = save({name: tensor.half().cpu() for name, tensor in adapter.items()})
    (out / ADAPTER_FILE).write_bytes(weights)
    lora.base_model_name_or_path = recipe.base_model
    lora.save_pretrained(str(out))
    manifest = Manifest(
        task="titles",
        name=recipe_name,
        recipe=recipe_name,
        base_model=recipe.base_model,
        data=data,
        training={
            "settings": asdict(recipe),
            "seed": seed,
            "device": model.device.type,
            "steps": state.step,
            "best_step": state.best_step,
            "pairs_seen": state.examples_seen,
            "minutes": round(state.seconds / 60, 1),
        },
        scores={"validation_loss": round(state.best_loss, 4)},
    )
    manifest.write(out)  # Last: a folder with a manifest is complete.
    shutil.rmtree(checkpoint.parent, ignore_errors=True)
    return manifest


def _encode(pairs: list[Pair], tokenizer: TitleTokenizer) -> list[Example]:
    examples = (Example(tokenizer.ids(pair.body), tokenizer.ids(pair.title)) for pair in pairs)
    return [example for example in examples if len(example.target) <= _MAX_TITLE_TOKENS]
