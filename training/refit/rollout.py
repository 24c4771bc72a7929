"""See that a running server takes a new version up, or roll it back."""

import logging
import time
from pathlib import Path

from gistline.model_server.manifest import read_manifest
from gistline.model_server.serving.client import TritonClient
from gistline.model_server.versions import Versions, reason_for
from gistline.schemas.errors import GistlineError, ServerUnavailableError
from gistline.schemas.inference import PROBES, Reply

log = logging.getLogger(__name__)

LOAD_SECONDS = 300.0


def require_serving(client: TritonClient, versions: Versions, wait: float) -> None:
    """Find out before the training that the server would never see its result."""
    client.wait_until_ready(wait)
    live = versions.live()
    if trouble := _await_label(client, versions, live, PROBES[versions.task], wait):
        raise GistlineError(
            f"The server does not serve {live}: {trouble}. Start it with `gistline serve "
            "--models` on the same folder."
        )


def confirm(client: TritonClient, versions: Versions, folder: Path, request: bytes) -> str | None:
    """None once the server has answered with this version. Otherwise why it was rolled back."""
    log.info("Waiting for the server to answer with version %s.", folder.name)
    if not (trouble := _await_label(client, versions, folder, request, LOAD_SECONDS)):
        return None
    versions.withdraw(folder, "refused", f"It was rolled back: {trouble}.")
    (aside,) = (v.folder for v in versions.history() if v.number == int(folder.name))
    return reason_for(aside) or trouble


def _await_label(
    client: TritonClient, versions: Versions, folder: Path, request: bytes, seconds: float
) -> str | None:
    give_up = time.monotonic() + seconds
    while versions.live() == folder:
        try:
            reply = Reply.model_validate_json(client.answer([request])[0])
            if reply.model == read_manifest(folder).label(folder):
                return reply.reason if reply.status == "failed" else None
            trouble = f"after {seconds:g} s it answered with {reply.model}"
        except ServerUnavailableError as error:
            trouble = str(error).rstrip(".")
        except GistlineError:
            if folder.exists():
                raise
            break
        if time.monotonic() >= give_up:
            return trouble
        time.sleep(0.5)
    return "it is no longer live"
