"""Fetch base models from the Hugging Face hub. Those in `base_models.json` are pinned."""

import hashlib
import json
import logging
from contextlib import suppress
from pathlib import Path

from gistline.model_server.cache import cached_folder
from gistline.schemas.errors import GistlineError, first_sentence

log = logging.getLogger(__name__)

PINS = json.loads(Path(__file__).with_name("base_models.json").read_bytes())
"""By name: the `revision`, and the `sha256` of each file that decides the model's answers."""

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
    if name not in PINS:
        return _download(name, "main")
    try:
        folder = _download(name, PINS[name]["revision"])
    except GistlineError:  # A mirror may serve only the main branch. The hashes then decide.
        folder = _download(name, "main")
    for file, expected in PINS[name]["sha256"].items():
        _check(name, folder / file, expected)
    return folder


def _download(name: str, revision: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

    file = _FILES[0]
    try:
        cached = [try_to_load_from_cache(name, needed, revision=revision) for needed in _FILES]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        log.info("Downloading %s from the Hugging Face hub. This happens once.", name)
        hf_hub_download(name, file, revision=revision)  # It fails if the revision is not served.
        for file in _OPTIONAL_FILES:
            with suppress(EntryNotFoundError):
                hf_hub_download(name, file, revision=revision)
        for file in _FILES:
            folder = Path(hf_hub_download(name, file, revision=revision)).parent
    except Exception as error:  # The hub's client raises its own errors and its HTTP library's.
        raise GistlineError(
            f"Cannot download the model {name} ({file}: {first_sentence(error)}). Check that this "
            "machine reaches huggingface.co and that HF_HUB_OFFLINE is unset, or point HF_HOME at "
            "a copy of the cache from a machine that does."
        ) from None
    return folder


def _check(name: str, file: Path, expected: str) -> None:
    """Hashing takes seconds, so an empty folder in the cache says that this file has passed."""

    def compare(passed: Path) -> None:
        with file.open("rb") as content:
            found = hashlib.file_digest(content, "sha256").hexdigest()
        if found != expected:
            raise GistlineError(
                f"{file} is not the {file.name} of {name} that Gistline was built on: its SHA-256 "
                f"is {found}, not {expected}. Delete {file.resolve()} to download it again, and "
                "check HF_ENDPOINT if you use a mirror."
            )
        passed.mkdir()

    facts = file.stat()
    cached_folder(f"checked/{expected}-{facts.st_size}-{facts.st_mtime_ns}", compare)


def quiet_transformers() -> None:
    """Silence the load reports and progress bars of `transformers`."""
    from transformers.utils import logging as transformers_logging

    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
