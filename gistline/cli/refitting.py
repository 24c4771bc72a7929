"""The commands that refit models and look after their versions."""

import json
import logging
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from gistline.cli import groups, options
from gistline.pipelines.settings import Hints
from gistline.schemas.errors import GistlineError
from gistline.training.refit.settings import Refit

if TYPE_CHECKING:
    from gistline.model_server.serving.tls import Tls

log = logging.getLogger(__name__)

_Repository = Annotated[Path, Option(metavar="DIR", help="The Triton model repository.")]
_Json = Annotated[bool, Option("--json", help="Print every figure, as JSON.")]
_SCHEDULE = "On a schedule"


@groups.taking(hints=groups.file_hints, secured=groups.server_tls)
def refit(
    task: Annotated[Literal["titles", "threads"], Argument(help="Which model.")],
    inputs: Annotated[list[str], Argument(help="Archives, and folders that were given to --out.")],
    models: _Repository,
    hints: Hints,
    secured: "Tls | None",
    server: Annotated[
        str | None,
        Option(
            metavar="HOST:PORT",
            callback=options.address,
            help="See that this Triton answers with the new version, or roll it back.",
        ),
    ] = None,
    max_minutes: Annotated[
        float, Option(min=0.001, help="The most time to train. Scoring comes on top.")
    ] = Refit.max_minutes,
    regression: Annotated[
        list[str] | None,
        Option(metavar="INPUT", help="Examples that no version may get worse on."),
    ] = None,
    min_new: Annotated[
        int | None,
        Option(min=0, help="Stop with fewer new examples.", show_default="100 issues, 20 threads"),
    ] = None,
    max_held_out: Annotated[
        int | None,
        Option(min=4, help="The most examples to score on.", show_default="600 issues, 40 threads"),
    ] = None,
    settle_hours: Annotated[
        float, Option(min=0, help="How long a thread must have been quiet.")
    ] = Refit.settle_hours,
    epochs: Annotated[int, Option(min=1, help="The most passes over the examples.")] = Refit.epochs,
    learning_rate: Annotated[
        float | None, Option(min=0, help="Its peak.", show_default="the live model's")
    ] = None,
    keep_versions: Annotated[
        int, Option(min=2, help="How many versions stay, the live one among them.")
    ] = Refit.keep,
    wait: options.Wait = Refit.wait,
    as_json: _Json = False,
    log_format: options.LogFormat = "text",
    every: Annotated[
        str,
        Option(
            metavar="6h|CRON", help="Keep running, and refit this often.", rich_help_panel=_SCHEDULE
        ),
    ] = "",
    metrics_port: Annotated[
        int | None, Option(min=1, max=65535, help="Serve /metrics.", rich_help_panel=_SCHEDULE)
    ] = None,
    metrics_host: Annotated[
        str, Option(help="The address to serve them on.", rich_help_panel=_SCHEDULE)
    ] = "127.0.0.1",
) -> None:
    """Train on from the live model. The result goes live only if it is better."""
    from gistline.training.refit.outcome import metrics_file, serve_metrics
    from gistline.training.refit.schedule import is_repetition, parse_every, repeat

    if every and not is_repetition():
        next_start = parse_every(every)
        if metrics_port:
            serve_metrics(metrics_file(models, task), metrics_host, metrics_port)
        repeat([sys.executable, "-m", "gistline", *sys.argv[1:]], next_start, models)
        return

    from gistline.training.refit.cycle import refit

    outcome = refit(
        Refit(
            task=task,
            inputs=tuple(inputs),
            repository=models,
            hints=hints,
            regression=tuple(regression or ()),
            max_minutes=max_minutes,
            min_new=min_new,
            max_held_out=max_held_out,
            learning_rate=learning_rate,
            epochs=epochs,
            settle_hours=settle_hours,
            keep=keep_versions,
            server=server,
            server_tls=secured,
            wait=wait,
        )
    )
    if as_json:
        print(json.dumps(asdict(outcome), indent=2))
    candidate = f"Version {outcome.version}: " if outcome.version else ""
    message = f"{candidate}{outcome.reason} Version {outcome.live_version} is live."
    if outcome.ending == "rolled_back":
        raise GistlineError(message)
    log.info("%s", message, extra={"event": "refit", "task": task, "outcome": outcome.ending})


def models(
    action: Annotated[Literal["list", "rollback"], Argument(help="What to do.")],
    models: _Repository,
    task: Annotated[
        Literal["titles", "threads"] | None, Argument(help="Only this task's model.")
    ] = None,
    as_json: _Json = False,
) -> None:
    """List the model versions, or go back one."""
    from gistline.training.refit.catalogue import list_versions, roll_back

    if action == "rollback":
        log.info("Rolled %s back from version %d to %d.", *roll_back(models, task))
    elif as_json:
        print(json.dumps(list_versions(models, task), indent=2))
    else:
        print("\n".join(map(_paragraph, list_versions(models, task))), end="")


def _paragraph(version: dict[str, Any]) -> str:
    data, training = version["data"], version.get("training", {})
    files = data.get("files", [])
    lines = [f"{version['task']} {version['version']}: {version['fate']}"]
    if "refitted_from" in training:
        lines[0] += f", refitted from {training['refitted_from']} at {training['refitted_at']}"
    if "training_pairs" in data:
        source = ", ".join(files) if len(files) <= 3 else f"{len(files)} files"
        held_out = f"; {data['held_out']:,} held out" if "held_out" in data else ""
        lines.append(f"Data: {data['training_pairs']:,} pairs from {source}{held_out}")
    checks = version["scores"].get("gate", [])[:2]
    if scores := [f"{c['name']} {c['candidate']:.2f} against {c['live']:.2f}" for c in checks]:
        lines.append(f"Scores: {', '.join(scores)}")
    elif "validation_loss" in version["scores"]:
        lines.append(f"Scores: validation loss {version['scores']['validation_loss']}")
    return "\n  ".join(filter(None, [*lines, version["reason"]])) + "\n"
