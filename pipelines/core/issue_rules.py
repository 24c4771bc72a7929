"""An issue's way from a version to a row: only a new one waits for the model."""

import hashlib
import json
from dataclasses import dataclass

from gistline.pipelines.core.effects import Deletion, Effect, Skip
from gistline.pipelines.core.fold import known_time
from gistline.pipelines.core.parsing import IssueVersion
from gistline.pipelines.core.state import IssueHeader, IssueState
from gistline.pipelines.core.subjects import Rejection, Subject
from gistline.pipelines.core.titling import TitleJob, TitlePolicy, deletion_row
from gistline.schemas.events import Issue
from gistline.schemas.rows import RejectRow, TitleRow, next_revision


@dataclass(frozen=True)
class IssueRules:
    policy: TitlePolicy

    def on_version(
        self, state: IssueState, version: IssueVersion, now: float, *, newest_only: bool
    ) -> list[Effect]:
        """Let a version wait, unless a newer one is known. A deletion's row comes at once.

        Of two versions with the same time, the later to arrive is the newer. With `newest_only`
        it replaces the versions that still wait.
        """
        header, issue = state.header, version.issue
        if header.deleted:
            return [Skip("issue already deleted")]
        if version.time < header.time and not issue.deleted:
            return [Skip("older version")]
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


def _current_row(header: IssueHeader) -> TitleRow | None:
    return TitleRow.model_validate_json(header.current_row) if header.current_row else None


def _content_hash(issue: Issue) -> str:
    content = [issue.body, issue.title, issue.project, issue.url, issue.deleted]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:32]
