"""From a version of an issue to its row in `titles`."""

from dataclasses import dataclass
from typing import Any

from model_server.titles.problems import title_problems
from pipelines.fold import known_time
from pipelines.parsing import IssueVersion
from schemas.fields import to_datetime
from schemas.inference import TitleReply, TitleRequest, input_hash
from schemas.rows import RejectRow, TitleRow, reject


@dataclass(frozen=True)
class TitleJob:
    version: IssueVersion
    revision: int
    previous: TitleRow | None = None
    """The issue's current row. If the body is the same, its title is used again."""

    @property
    def key(self) -> str:
        return f"issue {self.version.issue.id} {self.revision}"

    def request(self) -> TitleRequest | None:
        """What to ask the model, or None if the answer is known."""
        request = self._request()
        known = self.previous is not None and self.previous.input_hash == input_hash(request)
        return None if known else request

    def finish(self, answer: bytes | None) -> TitleRow | RejectRow:
        """The row, given the model's answer to `request()`, or None if there was no request."""
        issue = self.version.issue
        if answer is None:
            assert self.previous is not None
            reply = TitleReply.model_validate(self.previous, from_attributes=True)
        else:
            reply = TitleReply.model_validate_json(answer)
        if reply.status == "failed":
            return self.rejected(reply.reason or "")
        return TitleRow(
            **_source_columns(self.version, self.revision),
            **reply.model_dump(),
            original_title=issue.title,
            title_problems=title_problems(issue.title, issue.body or ""),
            input_hash=input_hash(self._request()),
        )

    def rejected(self, reason: str) -> RejectRow:
        return reject(self.version.origin, reason, (self.version.issue.body or "").encode())

    def _request(self) -> TitleRequest:
        return TitleRequest(body=self.version.issue.body or "")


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
