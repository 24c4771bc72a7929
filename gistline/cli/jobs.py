"""The commands that move data in one go: backfill, publish, export and compact."""

import logging
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, BadParameter, Option

from gistline.cli import groups, options
from pipelines.settings import Brokers, Settings, Topics

if TYPE_CHECKING:
    from pipelines.tally import Tally

log = logging.getLogger(__name__)


@groups.taking(settings=groups.job_settings)
def backfill(kind: options.Kind, inputs: options.Inputs, settings: Settings) -> None:
    """Write titles or summaries for files. Run it again to resume, or to add newer files."""
    from pipelines.backfill import backfill

    report(backfill(kind, inputs, settings), settings.out)


@groups.taking(brokers=groups.kafka_brokers, topics=groups.kafka_topics)
def publish(
    kind: options.Kind,
    inputs: options.Inputs,
    brokers: Brokers,
    topics: Topics,
    speed: Annotated[
        float | None,
        Option(min=1e-6, help="Replay by event time, this many times faster.", show_default="full"),
    ] = None,
    map: options.Map = None,
    wait: options.Wait = Settings.wait,
) -> None:
    """Replay files into Kafka."""
    from pipelines.publish import publish
    from schemas.mapping import FieldMapping

    topic = topics.issues if kind == "issues" else topics.comments
    publish(kind, inputs, brokers, topic, speed=speed, wait=wait, mapping=FieldMapping(map or ()))


def export(
    table: Annotated[Literal["titles", "summaries", "rejects"], Argument(help="Which table.")],
    folder: options.Folder,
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


def compact(folder: options.Folder, log_format: options.LogFormat = "text") -> None:
    """Merge small files and purge deleted text. Safe beside a running stream."""
    from pipelines.upkeep import compact

    compact(folder)


def report(tally: "Tally", out: Path) -> None:
    log.info("Done: %s.", tally, extra=tally.facts("done"))
    if tally.rejects:
        log.info("See why with: gistline export rejects %s", shlex.quote(str(out)))
