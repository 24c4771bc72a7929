"""Start a Triton server on a model repository, and stop it cleanly."""

import logging
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import ctranslate2

from model_server.engines import SHIPPED_REPOSITORY, choose_models, make_ready
from model_server.serving.client import TritonClient
from model_server.serving.installation import install_triton
from schemas.errors import GistlineError
from schemas.inference import TASKS, Task

log = logging.getLogger(__name__)

_START_SECONDS = 180
_STOP_SECONDS = 20
_PROBE_SECONDS = 60
_PROBES: dict[Task, bytes] = {
    "titles": b'{"body": "The server should answer this request once it has started."}',
    "threads": b'{"comments": [{"id": "1", "text": "The server has started and answers."}]}',
}


def seed_repository(repository: Path, models: Sequence[Path] = ()) -> None:
    """Give each task that has no model yet a version 1: from `models`, or else the shipped one."""
    for task, folder in choose_models(TASKS, models).items():
        if not (repository / task).exists():
            staged = repository / f".{task}.partial"
            shutil.rmtree(staged, ignore_errors=True)
            shipped = SHIPPED_REPOSITORY / task
            skipped = shutil.ignore_patterns("__pycache__")
            shutil.copytree(folder, staged / "1", ignore=skipped)
            for file in ("config.pbtxt", "1/model.py"):
                shutil.copyfile(shipped / file, staged / file)
            staged.rename(repository / task)


def serve(
    repository: Path | None,
    models: Sequence[Path],
    *,
    host: str,
    port: int,
    http_port: int | None,
    metrics_port: int | None,
) -> None:
    """Run Triton until SIGINT or SIGTERM. With no repository, a temporary one is made."""
    ports = {"grpc": port, "http": http_port, "metrics": metrics_port}
    for number in filter(None, ports.values()):
        _require_free(host, number)
    triton, environment = install_triton()
    with tempfile.TemporaryDirectory(prefix="gistline-serve-") as temporary:
        repository = repository or Path(temporary, "models")
        seed_repository(repository, models)
        for task in TASKS:
            make_ready(_latest_version(repository / task))  # Here, a failure can be told plainly.
        command = [
            str(triton / "bin" / "tritonserver"),
            f"--backend-directory={_plain_link(Path(temporary, 'backends'), triton / 'backends')}",
            f"--model-repository={_plain_link(Path(temporary, 'repository'), repository)}",
            *_options(host, ports),
        ]

        signal.signal(signal.SIGTERM, signal.default_int_handler)
        server = subprocess.Popen(command, env=environment, stdout=2)
        try:
            local = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
            if _await_answers(server, f"[{local}]:{port}" if ":" in local else f"{local}:{port}"):
                log.info("Triton is ready. Use it with --server %s:%d", host, port)
            status = server.wait()
            raise GistlineError(f"Triton stopped with status {status}. Its messages are above.")
        except KeyboardInterrupt:
            log.info("Stopping Triton.")
        finally:
            server.terminate()
            try:
                server.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                server.kill()


def _plain_link(link: Path, target: Path) -> Path:
    """Triton puts its paths into a shell command unquoted, so it gets links with plain names."""
    if shlex.quote(str(link)) != str(link):
        raise GistlineError(f"Triton cannot run from {link}. Set TMPDIR to a path like /tmp.")
    link.symlink_to(target.absolute())
    return link


def _options(host: str, ports: dict[str, int | None]) -> list[str]:
    options = [
        "--strict-readiness=false",  # Otherwise one failed load means "not ready" for good.
        "--disable-auto-complete-config",
        "--log-info=false",
        f"--exit-timeout-secs={_STOP_SECONDS // 2}",
    ]
    if not ctranslate2.get_cuda_device_count():
        log.info("No CUDA device: the models run on the CPU. Ignore Triton's line about CUDA.")
        options += ["--allow-gpu-metrics=false", "--pinned-memory-pool-byte-size=0"]
        options += ["--log-warning=false"]  # Its warnings are about the missing GPU.
    for service, number in ports.items():
        options.append(f"--allow-{service}={'true' if number else 'false'}")
        if number:
            options += [f"--{service}-address={host}", f"--{service}-port={number}"]
    return options


def _await_answers(server: subprocess.Popen[bytes], address: str) -> bool:
    """Whether each model answered a real request. Triton says "ready" even with a dead stub."""
    give_up = time.monotonic() + _START_SECONDS
    for task in TASKS:
        client = TritonClient(address, task, _PROBE_SECONDS)
        while not client.is_ready():
            if server.poll() is not None:
                return False
            if time.monotonic() > give_up:
                raise GistlineError(
                    f"Triton did not load '{task}' in {_START_SECONDS} s. Its messages are above."
                )
            time.sleep(0.1)
        client.answer([_PROBES[task]])
    return True


def _latest_version(model: Path) -> Path:
    versions = [folder for folder in model.iterdir() if folder.name.isdecimal()]
    if not versions:
        raise GistlineError(f"{model} has no version: it needs a model folder named 1, 2, ...")
    return max(versions, key=lambda folder: int(folder.name))


def _require_free(host: str, port: int) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        cause = (error.strerror or str(error)).split(" (")[0]
        raise GistlineError(f"Cannot listen on {host}:{port}: {cause}. Choose another.") from None
