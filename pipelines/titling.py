"""From a version of an issue to its row in `titles`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from model_server.titles.habits import prefix_of, with_prefix
from model_server.titles.problems import title_problems
from pipelines.fold import known_time
from pipelines.parsing import IssueVersion
from schemas.fields import to_datetime
from schemas.inference import Quality, TitleReply, TitleRequest, input_hash
from schemas.rows import RejectRow, TitleRow, reject

_SPARED = TitleReply(status="skipped", reason="the original title has no problem")


@dataclass(frozen=True)
class TitleJob:
    version: IssueVersion
    revision: int
    previous: TitleRow | None = None
    """The issue's current row. If the body is the same, its title is used again."""
    only_if_poor: bool = False
    redo_unless: str | None = None
    """If set, only a title of this model is used again."""
    quality: Quality = "balanced"

    @property
    def key(self) -> str:
        return f"issue {self.version.issue.id} {self.revision}"

    def request(self) -> TitleRequest | None:
        """What to ask the model, or None if the answer is known or not wanted."""
        known = self._known()
        is_current = known and self.redo_unless in (None, known.model)
        return None if is_current or (self.only_if_poor and not self._problems) else self._request

    def finish(self, answer: bytes | None) -> TitleRow | RejectRow:
        """The row, given the model's answer to `request()`, or None if there was no request."""
        prefix = prefix_of(self.version.issue.title)
        if answer is not None:
            reply = _prefixed(TitleReply.model_validate_json(answer), prefix)
        elif known := self._known():
            reply = TitleReply.model_validate(known, from_attributes=True)
            if prefix != (earlier := prefix_of(known.original_title)):
                reply = _prefixed(reply, prefix, earlier)
        else:
            reply = _SPARED
        if reply.status == "failed":
            return self.rejected(reply.reason or "")
        return TitleRow(
            **_source_columns(self.version, self.revision),
            **reply.model_dump(),
            original_title=self.version.issue.title,
            title_problems=self._problems,
            input_hash=None if reply is _SPARED else input_hash(self._request),
        )

    def rejected(self, reason: str) -> RejectRow:
        return reject(self.version.origin, reason, (self.version.issue.body or "").encode())

    def _known(self) -> TitleRow | None:
        row = self.previous
        return row if row and row.input_hash == input_hash(self._request) else None

    @cached_property
    def _problems(self) -> list[str]:
        return title_problems(self.version.issue.title, self.version.issue.body or "")

    @cached_property
    def _request(self) -> TitleRequest:
        return TitleRequest(body=self.version.issue.body or "", quality=self.quality)


def _prefixed(reply: TitleReply, prefix: str, earlier: str = "") -> TitleReply:
    if not reply.title:
        return reply
    titles = reply.title, *reply.alternatives
    title, *others = (with_prefix(own.removeprefix(earlier), prefix) for own in titles)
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
