"""From a folded thread to its row in `summaries`, and when that is due."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

from pydantic import BaseModel

from model_server.threads.composition import worded
from model_server.threads.topics import still_discussed
from model_server.threads.word_list import WordList
from pipelines.fold import Thread
from schemas.fields import to_datetime
from schemas.inference import Method, ThreadComment, ThreadReply, ThreadRequest, input_hash
from schemas.limits import DEFAULT_MAX_WORDS
from schemas.rows import RejectRow, SummaryRow, next_revision, reject

SETTLE_SECONDS = 2.0
_SIGNIFICANT_BITS = 4


@dataclass(frozen=True)
class Policy:
    """What a newsroom asks of its summaries."""

    max_words: int = DEFAULT_MAX_WORDS
    method: Method | None = None
    blocked: WordList = field(default_factory=WordList)


class Memo(BaseModel):
    """A thread's current row, with what it takes to bring the row up to date without a model."""

    row: SummaryRow
    language: str | None = None
    quoted: dict[str, str] = {}
    """The hash of each quoted comment's text, by id."""
    topics: list[str] = []
    restatements: dict[str, str] = {}
    distinct_comments: int | None = None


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
    policy: Policy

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
        """The current row without its deleted, edited and excluded comments, if it shows text."""
        shows_text = self.memo is not None and (self.memo.row.summary or self.thread.deleted)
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
        texts = [comment.text for comment in self._comments if comment.quotable]
        topics = self.memo.topics
        if last.input_hash != self._input_hash:
            topics = still_discussed(topics, texts, self.memo.language or "")
        remembered = dict(last) | dict(self.memo) | {"viewpoints": kept, "topics": topics}
        reply = ThreadReply.model_validate(remembered)
        # A baseline does not say whom it quotes, so any change may touch it.
        is_known = bool(last.viewpoints) or last.input_hash == self._input_hash
        if is_known and (kept, topics) == (last.viewpoints, self.memo.topics):
            return self._weighed(reply, last.input_hash)
        if not kept:
            reason = "the quoted comments were deleted, edited or excluded; a new summary is due"
            reply = ThreadReply(status="skipped", reason=reason, model=last.model)
        return self._weighed(reply, None)  # No input gives this row, so the model is asked again.

    def _weighed(self, reply: ThreadReply, hashed: str | None) -> Memo:
        """The reply as a row, with shares from the exact likes."""
        if reply.viewpoints:  # A baseline has none, and its summary stands as it is.
            likes = {comment.id: comment.likes for comment in self.thread.comments}
            reply = worded(reply, likes, self.policy.max_words)
        quoted = self._text_hashes({viewpoint.comment_id for viewpoint in reply.viewpoints})
        columns = {"status", "reason", "model", "method", "viewpoints", "summary"}
        return Memo(
            row=self._row(input_hash=hashed, **{name: getattr(reply, name) for name in columns}),
            language=reply.language,
            quoted=quoted,
            topics=reply.topics,
            restatements={key: text for key, text in reply.restatements.items() if key in quoted},
            distinct_comments=reply.distinct_comments,
        )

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
            for comment in self._comments
            if comment.id in ids and comment.quotable
        }

    @cached_property
    def _comments(self) -> list[ThreadComment]:
        return self.policy.blocked.applied(self.thread.comments)

    @cached_property
    def _request(self) -> ThreadRequest:
        return ThreadRequest(
            title=self.thread.title,
            description=self.thread.description,
            comments=[
                # The text of an excluded comment does not even reach the model server.
                c.model_copy(
                    update={"likes": round_likes(c.likes), "text": c.text if c.quotable else ""}
                )
                for c in self._comments
            ],
            max_words=self.policy.max_words,
            method=self.policy.method,
        )

    @cached_property
    def _input_hash(self) -> str:
        return input_hash(self._request)
