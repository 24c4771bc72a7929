"""Read the issues that have a title, for training and for scoring."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pipelines.parsing import issue_of
from pipelines.sources.files import read_records
from schemas.errors import BadRecordError
from schemas.fields import repair
from schemas.parsing import parse_object

log = logging.getLogger(__name__)

_WARNINGS_SHOWN = 5


class TitledIssue(NamedTuple):
    id: str
    body: str
    title: str
    project: str | None = None
    stored: Mapping[str, str] = {}
    """The text in the other fields that were asked for."""


def read_titled_issues(files: Iterable[Path], fields: Sequence[str] = ()) -> list[TitledIssue]:
    """Bad lines are reported and left out."""
    issues = []
    bad = 0
    for record in read_records(files, "issues"):
        try:
            issue = issue_of(record)
        except BadRecordError as error:
            bad += 1
            if bad <= _WARNINGS_SHOWN:
                log.warning("%s: %s", record.origin, error)
            continue
        if issue.title and not issue.deleted:
            raw = parse_object(record.value or b"") if fields else {}
            stored = {key: repair(text) for key in fields if isinstance(text := raw.get(key), str)}
            issues.append(
                TitledIssue(issue.id, issue.body or "", issue.title, issue.project, stored)
            )
    if bad:
        log.warning("Left out %s bad lines.", f"{bad:,}")
    return issues
