"""The `gistline` command. A command imports its work only when it runs, so that help is quick."""

import argparse
import io
import logging
import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

import gistline
from gistline.cli import configuration, demo, jobs, serving, training
from schemas.errors import GistlineError, UsageError

_OUR_PACKAGES = ("gistline", "pipelines", "model_server", "training")

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for _command in (
    demo.demo,
    jobs.backfill,
    jobs.stream,
    jobs.publish,
    jobs.export,
    serving.serve,
    training.train,
    training.evaluate,
):
    app.command()(_command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"gistline {gistline.__version__}")
        raise typer.Exit


@app.callback()
def _gistline(
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A TOML file of options.")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Titles for bug reports and summaries of news discussions, from Kafka or files to Parquet.

    Any option can also be set by a variable, such as GISTLINE_BROKERS for --brokers.
    """


def main() -> None:
    _set_up_output()
    try:
        arguments, config = _take_config(_fold_beam_options(sys.argv[1:]))
        group = typer.main.get_command(app)
        configuration.bind_variables(group)
        defaults = configuration.read_defaults(Path(config), group) if config else None
        group(arguments, prog_name="gistline", default_map=defaults)
    except Exception as error:
        if _debugging():
            raise
        message = str(error)
        if not isinstance(error, GistlineError | OSError):
            cause = message.strip().rpartition("\n")[2][:500]
            message = f"{type(error).__name__}: {cause} (set GISTLINE_DEBUG=1 for the traceback)"
        print(f"Error: {message}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)


def _fold_beam_options(arguments: list[str]) -> list[str]:
    if "--" not in arguments or not {"backfill", "stream"} & set(arguments):
        return arguments
    split = arguments.index("--")
    return [*arguments[:split], f"--beam-options={shlex.join(arguments[split + 1 :])}"]


def _take_config(arguments: list[str]) -> tuple[list[str], str | None]:
    """Take --config out wherever it stands, since it must be read before the other options."""
    parser = argparse.ArgumentParser("gistline", add_help=False, allow_abbrev=False)
    parser.add_argument("--config", default=os.environ.get("GISTLINE_CONFIG"))
    known, rest = parser.parse_known_args(arguments)
    return rest, known.config


def _set_up_output() -> None:
    """Data goes to standard output as UTF-8; our messages, and no library's, to standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    handler.addFilter(lambda record: record.name.split(".")[0] in _OUR_PACKAGES or _debugging())
    logging.basicConfig(level=logging.INFO, handlers=[handler])


def _debugging() -> bool:
    return bool(os.environ.get("GISTLINE_DEBUG"))
