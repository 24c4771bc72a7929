"""The command that runs the model server."""

from pathlib import Path
from typing import Annotated

from typer import Option

from gistline.cli import options
from schemas.errors import UsageError


def serve(
    models: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="A Triton model repository. An empty or new one is given the shipped models.",
        ),
    ] = None,
    model: options.Models = None,
    port: Annotated[int, Option(min=1, max=65535, help="The gRPC port.")] = 8001,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    http_port: Annotated[
        int | None, Option(min=1, max=65535, help="Also serve HTTP, on this port.")
    ] = None,
    metrics_port: Annotated[
        int | None, Option(min=1, max=65535, help="Serve Prometheus metrics on this port.")
    ] = None,
) -> None:
    """Set up and run a Triton server with the title and thread models."""
    from model_server.serving.launcher import serve

    if models and model:
        raise UsageError("Give either a repository (--models) or model folders (--model).")
    serve(models, model or [], host=host, port=port, http_port=http_port, metrics_port=metrics_port)
