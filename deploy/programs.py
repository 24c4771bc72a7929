"""Fetch the programs that the cluster's tests and benchmark need, once, into the cache."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import apache_beam

from gistline.model_server.cache import cached_folder
from gistline.schemas.errors import GistlineError

_BEAM = f"github.com/apache/beam/sdks/v2@v{apache_beam.__version__}"
_LISTENER = "go/pkg/beam/runners/prism/internal/jobservices/server.go"


def from_conda_forge(program: str, package: str) -> str:
    if found := shutil.which(program):
        return found
    if not shutil.which("micromamba"):
        raise GistlineError(f"Install `{program}`, or micromamba to fetch {package}.")

    def install(prefix: Path) -> None:
        _run("micromamba", "create", "--yes", "--prefix", prefix, "-c", "conda-forge", package)

    return str(cached_folder(f"cluster/{package}", install) / "bin" / program)


def prism() -> str:
    """Of the SDK's version. It has no option for its address, so this build is for loopback."""

    def build(folder: Path) -> None:
        go = from_conda_forge("go", "go-nocgo")
        module = json.loads(_run(go, "mod", "download", "-json", _BEAM))["Dir"]
        with tempfile.TemporaryDirectory() as temporary:
            source = Path(temporary, "beam")
            others = shutil.ignore_patterns("java", "python", "typescript")
            shutil.copytree(module, source, ignore=others, copy_function=shutil.copyfile)
            anywhere = (source / _LISTENER).read_text()
            assert anywhere.count('":%d"') == 1
            (source / _LISTENER).write_text(anywhere.replace('":%d"', '"127.0.0.1:%d"'))
            _run(go, "build", "-trimpath", "-o", folder / "prism", "./go/cmd/prism", cwd=source)

    return str(cached_folder(f"cluster/prism-{apache_beam.__version__}", build) / "prism")


def _run(*command: str | Path, cwd: Path | None = None) -> str:
    env = os.environ | {"CGO_ENABLED": "0"}
    result = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=env)
    if result.returncode:
        raise GistlineError(f"{command[0]} failed:\n{result.stdout}{result.stderr}")
    return result.stdout
