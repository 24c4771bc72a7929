"""From a version of an issue to its row in `titles`."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gistline.model_server.titles.checking.habits import prefix_of, with_prefix
from gistline.model_server.titles.checking.problems import title_problems
from gistline.pipelines.fold import known_time
from gistline.pipelines.parsing import IssueVersion
from gistline.pipelines.settings import Writer
from gistline.schemas.fields import to_datetime
from gistline.schemas.inference import SPARED, Quality, TitleReply, TitleRequest, input_hash
from gistline.schemas.rows import RejectRow, TitleRow, reject


@dataclass(frozen=True)
class TitleJob:
    version: IssueVersion
    revision: int
    previous: TitleRow | None = None
    """The issue's current row. If the body and the original are the same, it is used again."""
    only_if_poor: bool = False
    redo_unless: str | None = None
    """If set, only a title of this model is used again."""
    quality: Quality = "balanced"
    writer: Writer | None = None

    @property
    def key(self) -> str:
        return f"issue {self.version.issue.id} {self.revision}"

    def request(self) -> TitleRequest | None:
        """What to ask the model, or None if the answer is known."""
        known = self._known()
        return None if known and self.redo_unless in (None, known.model) else self._request

    def finish(self, answer: bytes | None) -> TitleRow | RejectRow:
        """The row, given the model's answer to `request()`, or None if there was no request."""
        issue = self.version.issue
        if answer is None:
            reply = TitleReply.model_validate(self._known(), from_attributes=True)
        else:
            reply = _prefixed(TitleReply.model_validate_json(answer), prefix_of(issue.title))
        if reply.status == "failed":
            return self.rejected(reply.reason or "")
        columns: dict[str, Any] = reply.model_dump(exclude={"wanted"})
        columns |= {"input_hash": title_hash(self._request, self.writer)}
        if reply.title_problems is None:
            columns["title_problems"] = title_problems(issue.title, issue.body or "")
        if reply.reason == SPARED:  # A run that wants all titles then asks again.
            columns |= {"model": None, "input_hash": None}
        source = _source_columns(self.version, self.revision)
        return TitleRow(**source, **columns, original_title=issue.title)

    def rejected(self, reason: str) -> RejectRow:
        return reject(self.version.origin, reason, (self.version.issue.body or "").encode())

    def _known(self) -> TitleRow | None:
        row, asked = (
            self.previous,
            (title_hash(self._request, self.writer), self.version.issue.title),
        )
        return row if row and (row.input_hash, row.original_title) == asked else None

    @cached_property
    def _request(self) -> TitleRequest:
        issue = self.version.issue
        return TitleRequest(
            body=issue.body or "",
            quality=self.quality,
            title=issue.title,
            only_if_poor=self.only_if_poor,
        )


def title_hash(request: TitleRequest, writer: Writer | None) -> str:
    """The request does not name an outside writer."""
    asked = input_hash(request)
    if writer:
        return hashlib.sha256(f"{asked} {writer.url} {writer.model}".encode()).hexdigest()[:32]
    return asked


def _prefixed(reply: TitleReply, prefix: str) -> TitleReply:
    if not reply.title:
        return reply
    title, *others = (with_prefix(own, prefix) for own in (reply.title, *reply.alternatives))
    return reply.model_copy(update={"title": title, "alternatives": others})


def deletion_row(version: IssueVersion, revision: int) -> TitleRow:
    columns = _source_columns(version, revision)
    return TitleRow(**columns, status="deleted", reason="the issue was deleted")


def _source_columns(version: IssueVersion, revision: int) -> dict[str, Any]:
    return {
        "issue_id": version.issue.id,
        "project": version.issue.project,
        "url": version.issue.url,
        "revision": revision,
        "event_time": to_datetime(known_time(version.time)),
    }
