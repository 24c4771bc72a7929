"""Install NVIDIA's build of `tritonserver` into the cache.

Triton's Python backend needs numpy 1, so it gets a small environment of its own, which sees this
one's packages behind its own numpy.
"""

import hashlib
import logging
import os
import platform
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from uv import find_uv_bin

from gistline.model_server.cache import cached_folder
from gistline.schemas.errors import GistlineError

log = logging.getLogger(__name__)

_PACKAGES = ("nvidia-pytriton==0.7.0", "numpy==1.26.4")
_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_SITE = Path("lib", f"python{_PYTHON}", "site-packages")
_SERVER = _SITE / "pytriton" / "tritonserver"
_NO_METADATA = {"AWS_EC2_METADATA_DISABLED": "true"}  # Or its S3 client looks for that service.


def install_triton() -> tuple[Path, dict[str, str]]:
    """The folder with Triton's `bin` and `backends`, and the environment that it needs."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64") or sys.version_info >= (3, 13):
        raise GistlineError(
            "`gistline serve` needs Linux on x86-64 and Python 3.11 or 3.12. Elsewhere, leave out "
            "--server to run the models in process, or use NVIDIA's image (docs/serving.md)."
        )
    paths = [str(Path(__file__).parents[3]), *site.getsitepackages()]
    if site.ENABLE_USER_SITE:
        paths.append(site.getusersitepackages())
    paths.append(f"import {__package__}.old_name")
    key = hashlib.sha256(repr((_PACKAGES, sys.base_prefix, paths)).encode()).hexdigest()[:12]
    home = cached_folder(f"servers/{key}", lambda folder: _install(folder, paths))

    def before(name: str, folder: object) -> str:
        return os.pathsep.join(filter(None, [str(folder), os.environ.get(name)]))

    environment = os.environ | {
        "PATH": before("PATH", home / "bin"),  # The stub takes its packages from this python3.
        "LD_LIBRARY_PATH": before("LD_LIBRARY_PATH", sysconfig.get_config_var("LIBDIR")),
    }
    return home / _SERVER, environment | _NO_METADATA


def existing_triton(folder: Path) -> tuple[Path, dict[str, str]]:
    """As `install_triton`, for one whose Python backend already has Gistline and numpy 1."""
    if not (folder / "bin" / "tritonserver").is_file():
        raise GistlineError(f"{folder} holds no Triton: it lacks bin/tritonserver.")
    return folder, os.environ | _NO_METADATA


def _install(folder: Path, paths: list[str]) -> None:
    log.info("Installing the Triton server (%s). This happens once.", _PACKAGES[0])
    venv.create(folder, symlinks=True)
    python = str(folder / "bin" / "python")
    command = [find_uv_bin(), "pip", "install", "--quiet", "--no-deps", "-p", python, *_PACKAGES]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        cause = (result.stderr.strip().splitlines() or ["no message"])[0]
        raise GistlineError(
            f"Cannot install {_PACKAGES[0]} ({cause}). Check that this machine reaches a Python "
            "package index; UV_DEFAULT_INDEX names a mirror."
        )
    # The stub ignores PYTHONPATH. A line of this file is a folder for its path, or an import.
    (folder / _SITE / "gistline.pth").write_text("\n".join(paths) + "\n", encoding="utf-8")
    stub = folder / _SERVER / "python_backend_stubs" / _PYTHON / "triton_python_backend_stub"
    shutil.copy(stub, folder / _SERVER / "backends" / "python")
