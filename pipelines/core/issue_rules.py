"""An issue's way from a version to a row: only a new one waits for the model."""

import hashlib
import json
from dataclasses import dataclass, replace

from gistline.pipelines.core.effects import Deletion, Effect, Skip
from gistline.pipelines.core.fold import MISDATED, UNTIMED, horizon, known_time
from gistline.pipelines.core.parsing import IssueVersion
from gistline.pipelines.core.state import IssueHeader, IssueState
from gistline.pipelines.core.subjects import Rejection, Subject
from gistline.pipelines.core.titling import TitleJob, TitlePolicy, deletion_row, restated_row
from gistline.schemas.events import Issue
from gistline.schemas.fields import UNCHANGED
from gistline.schemas.rows import RejectRow, TitleRow, next_revision


@dataclass(frozen=True)
class IssueRules:
    policy: TitlePolicy

    def on_version(
        self, state: IssueState, version: IssueVersion, now: float, *, newest_only: bool
    ) -> list[Effect]:
        """Let a version wait, unless a newer one is known. A deletion's row comes at once.

        Of two versions with the same time, the later to arrive is the newer. With `newest_only`
        it replaces the versions that still wait. A misdated version takes the time of the last.
        """
        header, issue = state.header, version.issue
        if header.deleted:
            return [Skip("issue already deleted")]
        if header.time > horizon(now):
            header.time = UNTIMED
        if version.time == MISDATED:
            version = version._replace(time=header.time)
        if version.time < header.time and not issue.deleted:
            return [Skip("older version")]
        if UNCHANGED in (issue.body, issue.title) and not issue.deleted:
            version = version._replace(issue=(issue := _completed(state, issue)))
            if issue.body == UNCHANGED:
                return _on_same_body(header, version)
        header.time, content_hash = version.time, _content_hash(issue)
        if content_hash == header.content_hash and not self._is_wanted_again(state, issue):
            return [Skip("seen before")]

        replaced = state.drop_waiting() if header.revision and (newest_only or issue.deleted) else 0
        skips: list[Effect] = [Skip("older version", replaced)] if replaced else []
        header.revision = next_revision(header.revision, known_time(version.time))
        header.content_hash = content_hash
        if not issue.deleted:
            state.add_waiting(version, header.revision, now)
            return skips
        header.deleted, header.current_row = True, None
        deletion = Deletion(Subject("issues", issue.id), header.revision)
        return [*skips, deletion, deletion_row(version, header.revision)]

    def job(self, header: IssueHeader, version: IssueVersion, revision: int) -> TitleJob:
        """What to ask the model about a version that waits."""
        return TitleJob(version, revision, self.policy, _current_row(header))

    def on_reply(
        self, state: IssueState, job: TitleJob, result: TitleRow | RejectRow
    ) -> list[Effect]:
        """Take the result of `job.finish`. The issue may have been deleted meanwhile."""
        header = state.header
        if not state.drop_waiting(job.revision):
            return []
        if isinstance(result, RejectRow):
            if header.revision == job.revision:
                header.content_hash = None  # Sending it again then tries the model again.
            return [Rejection(result, [Subject("issues", job.version.issue.id)])]
        if (current := _current_row(header)) and current.content() == result.content():
            return [Skip("seen before")]
        header.current_row = result.model_dump_json()
        return [result]

    def _is_wanted_again(self, state: IssueState, issue: Issue) -> bool:
        """Whether an unchanged issue lacks what this run asks for, and does not wait for it."""
        row, policy = _current_row(state.header), self.policy
        if not row or (policy.only_if_poor and not row.title_problems):
            return False
        if row.model and policy.redo_unless is None:
            return False
        asked = policy.hash_of(policy.request(issue))
        if row.model and (row.model, row.input_hash) == (policy.redo_unless, asked):
            return False
        return not state.has_waiting()


def _completed(state: IssueState, issue: Issue) -> Issue:
    """With what a change left out, as far as the state has it."""
    waiting, row = state.newest_waiting(), _current_row(state.header)
    if issue.title == UNCHANGED:
        earlier = waiting.title if waiting else row.original_title if row else None
        issue = replace(issue, title=earlier)
    return replace(issue, body=waiting.body) if waiting and issue.body == UNCHANGED else issue


def _on_same_body(header: IssueHeader, version: IssueVersion) -> list[Effect]:
    """The state keeps no body once it has a title, so the model cannot be asked again."""
    if not (current := _current_row(header)):
        return [Skip("body left out, and never seen")]
    header.time = version.time
    row = restated_row(current, version, next_revision(header.revision, known_time(version.time)))
    if row.content() == current.content():
        return [Skip("seen before")]
    header.revision, header.content_hash = row.revision, None
    header.current_row = row.model_dump_json()
    return [row]


def _current_row(header: IssueHeader) -> TitleRow | None:
    return TitleRow.model_validate_json(header.current_row) if header.current_row else None


def _content_hash(issue: Issue) -> str:
    content = [issue.body, issue.title, issue.project, issue.url, issue.deleted]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:32]
