"""Fetch base models from the Hugging Face hub."""

import logging
from pathlib import Path

from schemas.errors import GistlineError, first_sentence

log = logging.getLogger(__name__)

_FILES = ["*.json", "merges.txt", "vocab.txt", "*.model", "model.safetensors"]  # No pickles.


def fetch_base_model(name: str) -> Path:
    """The folder of a base model, downloaded unless it is cached. `name` may be a folder."""
    if Path(name).is_dir():
        for file in ("config.json", "tokenizer.json"):
            if not Path(name, file).is_file():
                raise GistlineError(f"{name} is not a base model: it lacks {file}.")
        return Path(name)

    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        needed = ("model.safetensors", "config.json", "tokenizer.json")
        cached = [try_to_load_from_cache(name, file) for file in needed]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        log.info("Downloading %s from the Hugging Face hub. This happens once.", name)
        folder = Path(snapshot_download(name, allow_patterns=_FILES))
        if missing := [file for file in needed if not (folder / file).exists()]:
            raise FileNotFoundError(f"it lacks {', '.join(missing)}")
    except Exception as error:  # The hub's client raises its own errors and its HTTP library's.
        raise GistlineError(
            f"Cannot download the model {name} ({first_sentence(error)}). Check that this machine "
            "reaches huggingface.co and that HF_HUB_OFFLINE is unset, or point HF_HOME at a copy "
            "of the cache from a machine that does."
        ) from None
    return folder


def quiet_transformers() -> None:
    """Silence the load reports and progress bars of `transformers`."""
    from transformers.utils import logging as transformers_logging

    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
