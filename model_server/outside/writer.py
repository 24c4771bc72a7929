"""A model whose points or titles an outside writer drafts. The model still checks every one."""

import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from gistline.schemas.inference import Reply, Task

if TYPE_CHECKING:
    from gistline.model_server.outside.client import Draft, WriterClient

Answer = Callable[[Sequence[bytes]], list[bytes]]

_STUCK = "the model keeps asking for drafts that it was given"


class WithWriter:
    """It asks the model what it wants drafted, has that drafted, and asks again."""

    def __init__(self, answer: Answer, client: "WriterClient", task: Task = "threads") -> None:
        """`answer` is the model's, in this process or on Triton."""
        self._answer = answer
        self._client, self._task = client, task

    def answer(self, requests: Sequence[bytes]) -> list[bytes]:
        drafts: list[dict[str, Draft]] = [{} for _ in requests]
        answers: dict[int, bytes] = {}
        while waiting := [at for at in range(len(requests)) if at not in answers]:
            asked = self._answer([_with_drafts(requests[at], drafts[at]) for at in waiting])
            wanted = []
            for at, answer in zip(waiting, asked, strict=True):
                reply = Reply.model_validate_json(answer)
                if reply.status != "unfinished" or not reply.wanted:
                    answers[at] = _with_causes(answer, reply, drafts[at])
                elif new := [(at, w) for w in reply.wanted if w.comment_id not in drafts[at]]:
                    wanted += new
                else:
                    stuck = Reply(status="failed", reason=_STUCK, model=reply.model)
                    answers[at] = stuck.model_dump_json().encode()
            written = self._client.draft([one for _, one in wanted], self._task)
            for (at, one), draft in zip(wanted, written, strict=True):
                drafts[at][one.comment_id] = draft
        return [answers[at] for at in range(len(requests))]


def _with_drafts(request: bytes, drafts: "dict[str, Draft]") -> bytes:
    """The request is not validated here: an invalid one is the model's to refuse."""
    texts = {comment_id: draft.text for comment_id, draft in drafts.items()}
    return json.dumps(json.loads(request) | {"drafts": texts}, ensure_ascii=False).encode()


def _with_causes(answer: bytes, reply: Reply, drafts: "dict[str, Draft]") -> bytes:
    problems = sorted({draft.problem for draft in drafts.values() if draft.problem})
    if reply.status in ("failed", "unfinished") or not problems:
        return answer
    causes = f"the writer's server {' and '.join(problems)}"
    reason = f"{reply.reason}; {causes}" if reply.reason else causes
    return json.dumps(json.loads(answer) | {"reason": reason}, ensure_ascii=False).encode()
