"""Turn a model folder into the files of its runtime, once.

What the shipped models need on a CPU is converted without torch.
"""

import hashlib
import json
import logging
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gistline.model_server.cache import cached_folder, forget, is_cached
from gistline.model_server.hardware import gpus
from gistline.model_server.hub import fetch_base_model, quiet_transformers
from gistline.model_server.light import has_torch, require_torch
from gistline.model_server.manifest import ADAPTER_FILE, BASE_WEIGHTS, fingerprint, read_manifest
from gistline.model_server.parts import THREAD_PARTS, part_of
from gistline.schemas.errors import GistlineError, first_sentence

log = logging.getLogger(__name__)

_CTRANSLATE2, _GRAPHS = (
    "int8",
    "graphs-3",
)  # The number changes with `model_server.seq2seq`.
_JUDGE = "judge-1"  # And this one with `model_server.judge`.
_PLAIN_BART = {
    "model_type": "bart",
    "activation_function": "gelu",
    "scale_embedding": False,
    "tie_word_embeddings": True,
}
_PLAIN_BERT = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute"}


def runs_as_graphs(folder: Path) -> bool:
    """Whether a plain seq2seq is for `model_server.seq2seq`. CTranslate2 runs the others."""
    if gpus() and has_torch():
        return False
    if is_cached(_name(folder, _GRAPHS)):
        return True
    return _is_plain(fetch_base_model(read_manifest(folder).base_model), _PLAIN_BART)


def exported(folder: Path) -> Path:
    """The cached folder with `model_server.seq2seq`'s graphs, and the tokenizer."""
    return cached_folder(_name(folder, _GRAPHS), lambda out: _export(folder, out))


def exported_judge(folder: Path) -> Path:
    """The cached folder with `model_server.judge`'s graph, and the tokenizer."""
    return cached_folder(_name(folder, _JUDGE), lambda out: _export_judge(folder, out))


def export_parts(folder: Path) -> None:
    """Fetch and convert now what a thread model would on first use."""
    if read_manifest(folder).design.method in ("network", "viewpoints"):
        for part in THREAD_PARTS:
            (exported if part == "writer" else exported_judge)(part_of(folder, part))


def converted(folder: Path) -> Path:
    """The cached folder with CTranslate2's model, and the tokenizer."""
    base_model = read_manifest(folder).base_model
    return cached_folder(_name(folder, _CTRANSLATE2), lambda out: _convert(base_model, folder, out))


def converted_base(base_model: str) -> Path:
    """The same for a base model as it is."""
    name = f"models/base-{hashlib.sha256(base_model.encode()).hexdigest()[:8]}-{_CTRANSLATE2}"
    return cached_folder(name, lambda out: _convert_encoder(base_model, out))


def forget_converted(folder: Path) -> None:
    for form in (_CTRANSLATE2, _GRAPHS, _JUDGE):
        forget(_name(folder, form))


def _name(folder: Path, form: str) -> str:
    return f"models/{read_manifest(folder).task}-{fingerprint(folder)}-{form}"


def _export(folder: Path, out: Path) -> None:
    from gistline.model_server.graphs.weights import AdaptedWeights
    from gistline.model_server.seq2seq.bart import export_bart
    from gistline.model_server.seq2seq.t5 import export_t5
    from gistline.model_server.titles.proposing.shortlist import load_shortlist

    with _converting(read_manifest(folder).base_model, folder, out) as base:
        weights = AdaptedWeights(base, folder / ADAPTER_FILE)
        export = export_t5 if weights.config.model_type == "t5" else export_bart
        export(weights, load_shortlist(folder), out)


def _export_judge(folder: Path, out: Path) -> None:
    from gistline.model_server.judge.export import export_judge

    with _converting(read_manifest(folder).base_model, folder, out) as base:
        export_judge(base, folder, out)


def _is_plain(base: Path, usual: Mapping[str, object]) -> bool:
    """Whether our own exporters know it."""
    config = json.loads((base / "config.json").read_bytes())
    is_usual = all(config.get(key, value) == value for key, value in usual.items())
    return is_usual and (base / BASE_WEIGHTS).is_file()


def _convert_encoder(base_model: str, out: Path) -> None:
    from gistline.model_server.bert import export_bert
    from gistline.model_server.graphs.weights import AdaptedWeights

    base = fetch_base_model(base_model)
    weights = AdaptedWeights(base) if _is_plain(base, _PLAIN_BERT) else None
    if weights is not None and weights.has("embeddings.LayerNorm.weight"):
        with _converting(base_model, None, out):
            export_bert(weights, base / "tokenizer.json", out)
    else:
        _convert(base_model, None, out)


def _convert(base_model: str, adapter: Path | None, out: Path) -> None:
    require_torch()
    with _converting(base_model, adapter, out) as base:
        from ctranslate2.converters import TransformersConverter

        class MergingConverter(TransformersConverter):  # type: ignore[misc]
            def load_model(self, *args: Any, **options: Any) -> Any:
                network = super().load_model(*args, **options)
                return _merged(network, adapter) if adapter else network

        quiet_transformers()
        MergingConverter(str(base)).convert(str(out), quantization="int8")


def _merged(network: Any, adapter: Path) -> Any:
    from peft import PeftModel

    return PeftModel.from_pretrained(network, adapter, torch_device="cpu").merge_and_unload()


@contextmanager
def _converting(base_model: str, adapter: Path | None, out: Path) -> Iterator[Path]:
    if adapter and not (adapter / ADAPTER_FILE).is_file():
        raise GistlineError(f"The model in {adapter} is incomplete: it lacks {ADAPTER_FILE}.")
    base = fetch_base_model(base_model)
    log.info("Converting %s to int8. This happens once.", base_model)
    try:
        yield base
    except GistlineError:
        raise
    except Exception as error:  # transformers, PEFT and safetensors each raise their own kinds.
        model = f"the model in {adapter} over {base_model}" if adapter else base_model
        raise GistlineError(f"Cannot load {model}: {first_sentence(error)}.") from None
    shutil.copyfile(base / "tokenizer.json", out / "tokenizer.json")
