"""Read the issues that have a title, for training and for scoring."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gistline.pipelines.core.parsing import issues_of
from gistline.pipelines.core.record import Record
from gistline.pipelines.sources.files import Files, read_records
from gistline.schemas.errors import BadRecordError, OtherEventError
from gistline.schemas.events import Issue
from gistline.schemas.fields import repair
from gistline.schemas.parsing import parse_object
from gistline.training.bad_lines import BadLines


class TitledIssue(NamedTuple):
    id: str
    body: str
    title: str
    project: str | None = None
    stored: Mapping[str, str] = {}
    """The text in the other fields that were asked for."""


def read_titled_issues(files: Files, fields: Sequence[str] = ()) -> list[TitledIssue]:
    titled = []
    for issue, record in read_issues(files):
        if issue.title and not issue.deleted:
            raw = parse_object(record.value or b"") if fields else {}
            stored = {key: repair(text) for key in fields if isinstance(text := raw.get(key), str)}
            titled.append(
                TitledIssue(issue.id, issue.body or "", issue.title, issue.project, stored)
            )
    return titled


def read_issues(files: Files) -> Iterator[tuple[Issue, Record]]:
    """Bad lines are reported and left out."""
    bad = BadLines()
    for record in read_records(files, "issues"):
        try:
            yield from ((issue, record) for issue in issues_of(record))
        except OtherEventError:
            continue
        except BadRecordError as error:
            bad.add(record.origin, str(error))
    bad.report()
