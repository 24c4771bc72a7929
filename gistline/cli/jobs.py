"""The commands that move data in one go: backfill, publish, export, compact and report."""

import logging
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, BadParameter, Option

from gistline.cli import groups, options
from gistline.pipelines.settings import Brokers, Hints, Settings, Topics, is_uri
from gistline.schemas.errors import UsageError

if TYPE_CHECKING:
    from gistline.pipelines.tally import Tally

log = logging.getLogger(__name__)


@groups.taking(settings=groups.job_settings, hints=groups.file_hints)
def backfill(
    kind: options.Kind,
    inputs: options.Inputs,
    settings: Settings,
    hints: Hints,
    only_poor_titles: options.OnlyPoorTitles = False,
    redo: Annotated[
        bool, Option("--redo", help="Also redo the rows that another model made.")
    ] = False,
) -> None:
    """Write titles or summaries for files. Run it again to resume, or to add newer files."""
    if only_poor_titles and kind != "issues":
        raise UsageError("--only-poor-titles is for issues. Leave it out for threads.")
    from gistline.pipelines.backfill import backfill
    from gistline.pipelines.cluster.choice import shared_folder

    settings = replace(settings, only_poor_titles=only_poor_titles)
    if folder := shared_folder(settings):
        from gistline.pipelines.cluster.backfill import backfill_on_cluster

        tally = backfill_on_cluster(kind, inputs, settings, hints, folder, redo=redo)
    else:
        tally = backfill(kind, inputs, settings, hints, redo=redo)
    report_tally(tally, settings)


@groups.taking(brokers=groups.kafka_brokers, topics=groups.kafka_topics, hints=groups.file_hints)
def publish(
    kind: options.Kind,
    inputs: options.Inputs,
    brokers: Brokers,
    topics: Topics,
    hints: Hints,
    speed: Annotated[
        float | None,
        Option(min=1e-6, help="Replay by event time, this many times faster.", show_default="full"),
    ] = None,
    wait: options.Wait = Settings.wait,
) -> None:
    """Replay files into Kafka."""
    from gistline.pipelines.publish import publish
    from gistline.pipelines.sources.locations import find_files

    topic = topics.issues if kind == "issues" else topics.comments
    publish(kind, find_files(inputs, hints), brokers, topic, speed=speed, wait=wait)


def export(
    table: Annotated[Literal["titles", "summaries", "rejects"], Argument(help="Which table.")],
    folder: options.AnyFolder,
    form: Annotated[Literal["jsonl", "csv"], Option("--format", help="How to print.")] = "jsonl",
    since: Annotated[
        str | None,
        Option(metavar="TIME", help="Only rows processed from then on: ISO 8601 or epoch."),
    ] = None,
) -> None:
    """Print the current row of each issue or thread, or the rejects."""
    from gistline.pipelines.shared.copies import on_this_machine
    from gistline.pipelines.tables.export import write_csv, write_jsonl
    from gistline.pipelines.tables.reading import current_rows
    from gistline.schemas.fields import parse_time, to_datetime

    try:
        moment = to_datetime(parse_time(since))
    except ValueError as error:
        raise BadParameter(f"{error}.", param_hint="'--since'") from None
    with on_this_machine(folder, [table]) as path:
        rows = current_rows(path, table, moment)
        if form == "csv":
            write_csv(rows, table, sys.stdout)
        else:
            write_jsonl(rows, sys.stdout)


def compact(folder: options.AnyFolder, log_format: options.LogFormat = "text") -> None:
    """Merge small files and purge deleted text. Safe beside a running stream."""
    from gistline.pipelines.shared.folder import SharedFolder
    from gistline.pipelines.shared.upkeep import compact_shared
    from gistline.pipelines.upkeep import compact

    if shared := SharedFolder.found_at(folder):
        compact_shared(shared)
    else:
        compact(Path(folder))


def report(
    folder: options.AnyFolder,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The page.", show_default="DIR/report.html")
    ] = None,
) -> None:
    """Write one HTML page of the titles, summaries and rejects."""
    from gistline.pipelines.report.page import write_report
    from gistline.pipelines.shared.copies import on_this_machine
    from gistline.pipelines.shared.folder import NOTES
    from gistline.schemas.tables import SCHEMAS

    page = out or (Path("report.html") if is_uri(folder) else None)
    with on_this_machine(folder, [*SCHEMAS, NOTES]) as path:
        log.info("Wrote %s.", write_report(path, page))


def report_tally(tally: "Tally", settings: Settings) -> None:
    log.info("Done: %s.", tally, extra=tally.facts("done"))
    if tally.rejects:
        out = shlex.quote(settings.out_uri or str(settings.out))
        log.info("See why with: gistline export rejects %s", out)
