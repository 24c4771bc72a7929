"""Fetch base models from the Hugging Face hub."""

import logging
from contextlib import suppress
from pathlib import Path

from gistline.schemas.errors import GistlineError, first_sentence

log = logging.getLogger(__name__)

# They are asked for by name, because a mirror need not list a model's folder. None is a pickle.
_FILES = ("config.json", "tokenizer.json", "model.safetensors")
_OPTIONAL_FILES = ("generation_config.json", "special_tokens_map.json", "tokenizer_config.json")


def fetch_base_model(name: str) -> Path:
    """The folder of a base model, downloaded unless it is cached. `name` may be a folder."""
    if Path(name).is_dir():
        for file in ("config.json", "tokenizer.json"):
            if not Path(name, file).is_file():
                raise GistlineError(f"{name} is not a base model: it lacks {file}.")
        return Path(name)

    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

    file = _FILES[0]
    try:
        cached = [try_to_load_from_cache(name, needed) for needed in _FILES]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        log.info("Downloading %s from the Hugging Face hub. This happens once.", name)
        for file in _OPTIONAL_FILES:
            with suppress(EntryNotFoundError):
                hf_hub_download(name, file)
        for file in _FILES:
            folder = Path(hf_hub_download(name, file)).parent
    except Exception as error:  # The hub's client raises its own errors and its HTTP library's.
        raise GistlineError(
            f"Cannot download the model {name} ({file}: {first_sentence(error)}). Check that this "
            "machine reaches huggingface.co and that HF_HUB_OFFLINE is unset, or point HF_HOME at "
            "a copy of the cache from a machine that does."
        ) from None
    return folder


def quiet_transformers() -> None:
    """Silence the load reports and progress bars of `transformers`."""
    from transformers.utils import logging as transformers_logging

    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
