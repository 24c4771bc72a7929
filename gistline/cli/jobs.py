"""The commands that move data: backfill, stream, publish and export."""

import logging
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, BadParameter, Option

from gistline.cli import options
from pipelines.settings import Settings
from schemas.errors import UsageError

if TYPE_CHECKING:
    from pipelines.tally import Tally

log = logging.getLogger(__name__)


def backfill(
    kind: options.Kind,
    inputs: options.Inputs,
    out: options.Out,
    server: options.Server = None,
    model: options.Models = None,
    max_words: options.MaxWords = Settings.max_words,
    method: options.Method = None,
    blocked_words: options.BlockedWords = None,
    wait: options.Wait = Settings.wait,
    deadline: options.Deadline = Settings.deadline,
    beam_options: options.BeamOptions = "",
) -> None:
    """Write titles or summaries for files. Run it again to resume, or to add newer files."""
    from pipelines.backfill import backfill

    settings = Settings(
        out=out,
        server=server,
        models=tuple(model or ()),
        max_words=max_words,
        method=method,
        blocked_words=blocked_words,
        wait=wait,
        deadline=deadline,
        beam_arguments=_split(beam_options),
    )
    _report(backfill(kind, inputs, settings), out)


def stream(
    brokers: options.Brokers,
    out: options.Out,
    server: options.Server = None,
    model: options.Models = None,
    until_caught_up: Annotated[
        bool, Option("--until-caught-up", help="Process what the topics hold now, then exit.")
    ] = False,
    issues_topic: options.IssuesTopic = "issues",
    comments_topic: options.CommentsTopic = "comments",
    refresh_interval: Annotated[
        float, Option(min=0, help="The least seconds between two summaries of a thread.")
    ] = Settings.refresh_interval,
    max_words: options.MaxWords = Settings.max_words,
    method: options.Method = None,
    blocked_words: options.BlockedWords = None,
    wait: options.Wait = Settings.wait,
    deadline: options.Deadline = Settings.deadline,
    beam_options: options.BeamOptions = "",
) -> None:
    """Write titles and summaries for what arrives in Kafka, each exactly once."""
    from pipelines.sources.kafka import Topics
    from pipelines.stream import stream

    if issues_topic == comments_topic:
        raise UsageError("--issues-topic and --comments-topic must name different topics.")
    settings = Settings(
        out=out,
        server=server,
        models=tuple(model or ()),
        max_words=max_words,
        method=method,
        blocked_words=blocked_words,
        refresh_interval=refresh_interval,
        wait=wait,
        deadline=deadline,
        beam_arguments=_split(beam_options),
    )
    topics = Topics(issues_topic, comments_topic)
    tally = stream(brokers, topics, settings, until_caught_up=until_caught_up)
    _report(tally, out)


def publish(
    kind: options.Kind,
    inputs: options.Inputs,
    brokers: options.Brokers,
    speed: Annotated[
        float | None,
        Option(min=1e-6, help="Replay by event time, this many times faster.", show_default="full"),
    ] = None,
    issues_topic: options.IssuesTopic = "issues",
    comments_topic: options.CommentsTopic = "comments",
    wait: options.Wait = Settings.wait,
) -> None:
    """Replay files into Kafka."""
    from pipelines.publish import publish

    topic = issues_topic if kind == "issues" else comments_topic
    publish(kind, inputs, brokers, topic, speed=speed, wait=wait)


def export(
    table: Annotated[Literal["titles", "summaries", "rejects"], Argument(help="Which table.")],
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder that was given to --out.")],
    form: Annotated[Literal["jsonl", "csv"], Option("--format", help="How to print.")] = "jsonl",
    since: Annotated[
        str | None,
        Option(metavar="TIME", help="Only rows processed from then on: ISO 8601 or epoch."),
    ] = None,
) -> None:
    """Print the current row of each issue or thread, or the rejects."""
    from pipelines.tables.export import write_csv, write_jsonl
    from pipelines.tables.reading import current_rows
    from schemas.fields import parse_time, to_datetime

    try:
        moment = to_datetime(parse_time(since))
    except ValueError as error:
        raise BadParameter(f"{error}.", param_hint="'--since'") from None
    rows = current_rows(folder, table, moment)
    if form == "csv":
        write_csv(rows, table, sys.stdout)
    else:
        write_jsonl(rows, sys.stdout)


def _split(beam_options: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(beam_options))
    except ValueError as error:
        raise BadParameter(f"{error}.", param_hint="'--beam-options'") from None


def _report(tally: "Tally", out: Path) -> None:
    log.info("Done: %s.", tally)
    if tally.rejects:
        log.info("See why with: gistline export rejects %s", shlex.quote(str(out)))
