"""The manifest that makes a folder a model."""

import hashlib
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError, model_validator

from gistline.model_server.design import Design
from gistline.model_server.parts import PARTS
from gistline.schemas.errors import GistlineError, refuse_newer_format
from gistline.schemas.inference import Task

FORMAT_VERSION = 2
FILE_NAME = "manifest.json"
ADAPTER_FILE = "adapter_model.safetensors"  # The name that PEFT loads.
BASE_WEIGHTS = "model.safetensors"
WEIGHTS_FILE = "weights.safetensors"  # Trained weights that are no part of an adapter.


class _Versioned(BaseModel):
    format_version: int = FORMAT_VERSION


class Manifest(_Versioned):
    task: Task
    name: str
    version: int = 1
    recipe: str
    base_model: str = ""
    """A name on the Hugging Face hub, or a folder. Empty if nothing in the model is pretrained."""
    design: Design = Design()
    data: dict[str, Any] = {}
    training: dict[str, Any] = {}
    scores: dict[str, Any] = {}

    @model_validator(mode="after")
    def _threads_default_to_viewpoints(self) -> Self:
        if self.task == "threads" and "design" not in self.model_fields_set:
            self.design = Design(method="viewpoints")
        return self

    def label(self, folder: Path) -> str:
        """How rows and scores name the model."""
        return f"{self.name}@{self.version}+{fingerprint(folder)}"

    def write(self, folder: Path) -> None:
        staged = folder / f"{FILE_NAME}.partial"
        staged.write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")
        staged.replace(folder / FILE_NAME)


def read_manifest(folder: Path) -> Manifest:
    path = folder / FILE_NAME
    try:
        content = path.read_bytes()
        version = _Versioned.model_validate_json(content).format_version
        refuse_newer_format(path, version, FORMAT_VERSION)
        return Manifest.model_validate_json(content)
    except OSError as error:
        raise GistlineError(
            f"{folder} is not a model folder: cannot read {FILE_NAME} ({error.strerror})."
        ) from None
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f"{part}: " for part in problem["loc"])
        raise GistlineError(f"{path} is not a valid manifest: {place}{problem['msg']}.") from None


def fingerprint(folder: Path) -> str:
    """A hash of what decides a model's answers, the same wherever it is copied."""
    manifest = read_manifest(folder)
    digest = hashlib.sha256(f"{manifest.recipe}\n{manifest.base_model}".encode())
    digest.update(manifest.design.model_dump_json(exclude_defaults=True).strip("{}").encode())
    for weights in sorted(folder.glob("*.safetensors")):
        digest.update(weights.read_bytes())
    for part in PARTS:
        if (folder / part).is_dir():
            digest.update(fingerprint(folder / part).encode())
    return digest.hexdigest()[:8]
