"""The light install leaves out torch, and what else only training and scoring need."""

from importlib.util import find_spec

from gistline.schemas.errors import GistlineError

LEFT_OUT = ("peft", "rouge_score", "sacrebleu", "scipy", "torch", "transformers")


class LightInstallError(GistlineError):
    """Its argument is the package."""

    def __str__(self) -> str:
        return (
            f"This needs {self.args[0]}, which the light install leaves out. Install all of "
            "Gistline: `make install`, or `pip install .` in its folder."
        )


def has_torch() -> bool:
    return find_spec("torch") is not None


def require_torch() -> None:
    if not has_torch():
        raise LightInstallError("torch")
