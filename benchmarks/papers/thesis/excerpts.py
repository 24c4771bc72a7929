"""Cut test threads to what a network can read, so that all systems read the same comments."""

import random
from dataclasses import replace
from typing import NamedTuple

from gistline.model_server.design import Design
from gistline.model_server.threads.writing.tokens import Encoded, ThreadTokenizer
from gistline.schemas.inference import ThreadComment
from gistline.training.threads.examples import discussions_of
from gistline.training.threads.reading import Notes, StoredThread

_PER_THREAD = 2
_MIN_COMMENTS = 4  # With three, the variants that write three would have no choice to make.


class Excerpt(NamedTuple):
    test: str
    stored: StoredThread
    """The text that is read, under its thread's id."""
    title: list[int]
    comments: list[Encoded]


def excerpts_of(
    test: str, stored: StoredThread, tokenizer: ThreadTokenizer, design: Design
) -> list[Excerpt]:
    """Each has comments in random order. Those that would be cut in a sentence are left out."""
    spelled = " ".join([stored.thread.title or "", *(c.text for c in stored.thread.comments)])
    rng, excerpts = random.Random(stored.id), []
    for title, comments, _ in discussions_of(stored.thread, tokenizer, design)[:1] * _PER_THREAD:
        whole = [c for c in comments if len(c.ids) < design.discussion.comment_tokens]
        read = tokenizer.fitting(title, rng.sample(whole, len(whole)))
        if len(read) >= _MIN_COMMENTS:
            texts = [
                ThreadComment(id=str(n), text=tokenizer.texts(ids, spelled)[0], likes=likes)
                for n, (ids, likes) in enumerate(read)
            ]
            headline = tokenizer.texts(title, spelled)[0] or None
            thread = replace(stored.thread, title=headline, description=None, comments=texts)
            excerpts.append(Excerpt(test, StoredThread(stored.id, thread, Notes()), title, read))
    return excerpts
