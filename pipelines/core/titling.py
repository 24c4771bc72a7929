"""From a version of an issue to its row in `titles`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gistline.model_server.titles.checking.habits import prefix_of, with_prefix
from gistline.model_server.titles.checking.problems import title_problems
from gistline.pipelines.core.fold import known_time
from gistline.pipelines.core.parsing import IssueVersion
from gistline.schemas.errors import BadRecordError, Cause
from gistline.schemas.events import Issue
from gistline.schemas.fields import to_datetime
from gistline.schemas.inference import Quality, TitleReply, TitleRequest, input_hash
from gistline.schemas.rows import RejectRow, TitleRow, reject


@dataclass(frozen=True)
class TitlePolicy:
    """What a project asks of its titles."""

    quality: Quality = "balanced"
    only_if_poor: bool = False
    writer: str | None = None
    """Which server and model draft the titles, if not the shipped writer."""
    redo_unless: str | None = None
    """If set, an issue that comes again goes to the model unless this one titled it."""

    def request(self, issue: Issue) -> TitleRequest:
        return TitleRequest(
            body=issue.body or "",
            quality=self.quality,
            title=issue.title,
            only_if_poor=self.only_if_poor,
        )

    def hash_of(self, request: TitleRequest) -> str:
        return input_hash(request, self.writer)


@dataclass(frozen=True)
class TitleJob:
    version: IssueVersion
    revision: int
    policy: TitlePolicy
    previous: TitleRow | None = None
    """The issue's current row. If the body and the original are the same, it is used again."""

    @property
    def key(self) -> str:
        return f"issue {self.version.issue.id} {self.revision}"

    def request(self) -> TitleRequest | None:
        """What to ask the model, or None if the answer is known."""
        known = self._known()
        return None if known and self.policy.redo_unless in (None, known.model) else self._request

    def finish(self, answer: bytes | None) -> TitleRow | RejectRow:
        """The row, given the model's answer to `request()`, or None if there was no request."""
        issue = self.version.issue
        if answer is None:
            reply = TitleReply.model_validate(self._known(), from_attributes=True)
        else:
            reply = _prefixed(TitleReply.model_validate_json(answer), prefix_of(issue.title))
        if reply.status == "failed":
            return self.rejected(reply.reason or "", "model failed")
        columns: dict[str, Any] = reply.model_dump(exclude={"wanted"})
        columns |= {"input_hash": self.policy.hash_of(self._request)}
        if reply.title_problems is None:
            columns["title_problems"] = title_problems(issue.title, issue.body or "")
        if self.policy.only_if_poor and reply.status == "skipped" and reply.title_problems == []:
            # The issue was spared. A run that wants all titles then asks again.
            columns |= {"model": None, "input_hash": None}
        source = _source_columns(self.version, self.revision)
        return TitleRow(**source, **columns, original_title=issue.title)

    def rejected(self, reason: str, cause: Cause) -> RejectRow:
        body = self.version.issue.body or ""
        return reject(self.version.origin, BadRecordError(reason, cause), body.encode())

    def _known(self) -> TitleRow | None:
        row, asked = self.previous, (self.policy.hash_of(self._request), self.version.issue.title)
        return row if row and (row.input_hash, row.original_title) == asked else None

    @cached_property
    def _request(self) -> TitleRequest:
        return self.policy.request(self.version.issue)


def _prefixed(reply: TitleReply, prefix: str) -> TitleReply:
    if not reply.title:
        return reply
    title, *others = (with_prefix(own, prefix) for own in (reply.title, *reply.alternatives))
    return reply.model_copy(update={"title": title, "alternatives": others})


def restated_row(row: TitleRow, version: IssueVersion, revision: int) -> TitleRow:
    """For a version with the same body. What was advised about another original does not hold."""
    columns = row.content() | _source_columns(version, revision)
    if (original := version.issue.title) != row.original_title:
        problems = title_problems(original, original or "")
        columns |= {"original_title": original, "title_problems": problems, "input_hash": None}
        columns["advice"] = "review" if problems else "keep"
    return TitleRow(**columns)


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
