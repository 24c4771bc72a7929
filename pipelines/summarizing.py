"""From a folded thread to its row in `summaries`, and when that is due."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

from pydantic import BaseModel

from model_server.threads.composition import compose, weigh
from pipelines.fold import Thread
from schemas.fields import to_datetime
from schemas.inference import ThreadReply, ThreadRequest, input_hash
from schemas.rows import RejectRow, SummaryRow, next_revision, reject

SETTLE_SECONDS = 2.0
_SIGNIFICANT_BITS = 4


class Memo(BaseModel):
    """A thread's current row, with what it takes to bring the row up to date without a model."""

    row: SummaryRow
    language: str | None = None
    quoted: dict[str, str] = {}
    """The hash of each quoted comment's text, by id."""


def due_time(changed_at: float, summarized_at: float, interval: float) -> float:
    """When a change is due: once a burst has had time to settle, and at most once per interval."""
    return max(changed_at + min(SETTLE_SECONDS, interval), summarized_at + interval)


def round_likes(likes: int) -> int:
    """Keep four significant bits: exact up to 16, then in steps of 6% to 12%.

    The model sees likes rounded, so a change within a step cannot alter its answer.
    """
    dropped = max(0, abs(likes).bit_length() - _SIGNIFICANT_BITS)
    return (abs(likes) >> dropped << dropped) * (-1 if likes < 0 else 1)


@dataclass(frozen=True)
class SummaryJob:
    thread_id: str
    thread: Thread
    memo: Memo | None
    max_words: int

    def request(self) -> ThreadRequest | None:
        """What to ask the model, or None if the row can be made without it."""
        known = self.memo is not None and self.memo.row.input_hash == self._input_hash
        return None if known or not self.thread.comments else self._request

    def finish(self, answer: bytes | None) -> Memo | RejectRow:
        """The row, given the model's answer to `request()`, or None if there was no request."""
        if answer is None:
            return self._without_model()
        reply = ThreadReply.model_validate_json(answer)
        if reply.status == "failed":
            payload = self._request.model_dump_json().encode()
            return reject(f"thread {self.thread_id}", reply.reason or "", payload)
        return self._weighed(reply, self._input_hash)

    def retraction(self) -> Memo | None:
        """The current row without its deleted and edited comments, if it shows any text."""
        shows_text = self.memo is not None and (self.memo.row.viewpoints or self.thread.deleted)
        return self._without_model() if shows_text else None

    def _without_model(self) -> Memo:
        if self.thread.deleted:
            return Memo(row=self._row(status="deleted", reason="the thread was deleted"))
        if not self.thread.comments:
            return Memo(row=self._row(status="skipped", reason="the thread has no live comments"))
        assert self.memo is not None
        last = self.memo.row
        now = self._text_hashes(set(self.memo.quoted))
        kept = [
            v for v in last.viewpoints if now.get(v.comment_id) == self.memo.quoted[v.comment_id]
        ]
        reply = ThreadReply.model_validate(last, from_attributes=True)
        reply = reply.model_copy(update={"viewpoints": kept, "language": self.memo.language})
        if kept == last.viewpoints:
            return self._weighed(reply, last.input_hash)
        if not kept:
            reason = "the quoted comments were deleted or edited; a new summary is due"
            reply = ThreadReply(status="skipped", reason=reason, model=last.model)
        return self._weighed(reply, None)  # No input gives this row, so the model is asked again.

    def _weighed(self, reply: ThreadReply, hashed: str | None) -> Memo:
        """The reply as a row, with shares from the exact likes."""
        likes = {comment.id: comment.likes for comment in self.thread.comments}
        viewpoints = weigh([(v.text, v.comment_ids) for v in reply.viewpoints], likes)
        row = self._row(
            status=reply.status,
            reason=reply.reason,
            model=reply.model,
            input_hash=hashed,
            method=reply.method,
            viewpoints=viewpoints,
            summary=compose(viewpoints, reply.language, self.max_words) or None,
        )
        quoted = self._text_hashes({viewpoint.comment_id for viewpoint in viewpoints})
        return Memo(row=row, language=reply.language, quoted=quoted)

    def _row(self, **columns: object) -> SummaryRow:
        thread = self.thread
        return SummaryRow.model_validate(
            {
                "thread_id": self.thread_id,
                "title": thread.title,
                "comment_count": len(thread.comments),
                "total_likes": sum(comment.likes for comment in thread.comments),
                "revision": next_revision(self.memo.row.revision if self.memo else 0, thread.time),
                "event_time": to_datetime(thread.time),
                **columns,
            }
        )

    def _text_hashes(self, ids: set[str]) -> dict[str, str]:
        return {
            comment.id: hashlib.sha256(comment.text.encode()).hexdigest()[:16]
            for comment in self.thread.comments
            if comment.id in ids
        }

    @cached_property
    def _request(self) -> ThreadRequest:
        return ThreadRequest(
            title=self.thread.title,
            description=self.thread.description,
            comments=[
                comment.model_copy(update={"likes": round_likes(comment.likes)})
                for comment in self.thread.comments
            ],
            max_words=self.max_words,
        )

    @cached_property
    def _input_hash(self) -> str:
        return input_hash(self._request)
