"""Turn a model folder into a CTranslate2 int8 model, once. Only the conversion needs torch."""

import hashlib
import logging
import os
import shutil
from pathlib import Path
from typing import Any

import ctranslate2

from model_server.cache import cached_folder, forget
from model_server.hub import fetch_base_model, quiet_transformers
from model_server.manifest import ADAPTER_FILE, fingerprint, read_manifest
from schemas.errors import GistlineError, first_sentence

log = logging.getLogger(__name__)


def converted(folder: Path) -> Path:
    """The cached folder with the base model, its adapter merged in, and its tokenizer."""
    manifest = read_manifest(folder)
    if not (folder / ADAPTER_FILE).is_file():
        raise GistlineError(f"The model in {folder} is incomplete: it lacks {ADAPTER_FILE}.")
    return cached_folder(_name(folder), lambda out: _convert(manifest.base_model, folder, out))


def forget_converted(folder: Path) -> None:
    forget(_name(folder))


def converted_base(base_model: str) -> Path:
    """The cached folder with a base model as it is, and its tokenizer."""
    name = f"models/base-{hashlib.sha256(base_model.encode()).hexdigest()[:8]}-int8"
    return cached_folder(name, lambda out: _convert(base_model, None, out))


def device_options() -> dict[str, Any]:
    """How CTranslate2 should run here: on CUDA if there is a device, or on this process's cores."""
    if ctranslate2.get_cuda_device_count():
        return {"device": "cuda", "compute_type": "auto"}
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return {"device": "cpu", "compute_type": "int8", "inter_threads": cores, "intra_threads": 1}


def _name(folder: Path) -> str:
    return f"models/{read_manifest(folder).task}-{fingerprint(folder)}-int8"


def _convert(base_model: str, adapter: Path | None, out: Path) -> None:
    base = fetch_base_model(base_model)
    log.info("Converting %s to int8. This happens once.", base_model)
    quiet_transformers()

    from ctranslate2.converters import TransformersConverter
    from peft import PeftModel

    class MergingConverter(TransformersConverter):  # type: ignore[misc]
        def load_model(self, *args: Any, **options: Any) -> Any:
            network = super().load_model(*args, **options)
            if adapter:
                adapted = PeftModel.from_pretrained(network, adapter, torch_device="cpu")
                network = adapted.merge_and_unload()
            return network

    try:
        MergingConverter(str(base)).convert(str(out), quantization="int8")
    except Exception as error:  # transformers, PEFT and safetensors each raise their own kinds.
        model = f"the model in {adapter} over {base_model}" if adapter else base_model
        raise GistlineError(f"Cannot load {model}: {first_sentence(error)}.") from None
    shutil.copyfile(base / "tokenizer.json", out / "tokenizer.json")
