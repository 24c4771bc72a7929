"""The thesis's training task (its section 3.3): write the title, then comments drawn by likes."""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

from gistline.model_server.design import Design
from gistline.model_server.language import guess_language
from gistline.model_server.threads.reading.plain_text import plain_comment, plain_text
from gistline.model_server.threads.writing.tokens import Encoded, ThreadTokenizer
from gistline.pipelines.core.fold import Thread
from gistline.training.sequences import Sequences

_MIN_COMMENTS = 2
_MAX_DRAWS_PER_PASS = 8


class Discussion(NamedTuple):
    """A thread from which examples are drawn."""

    title: list[int]
    comments: list[Encoded]
    length: int

    @property
    def weight(self) -> int:
        return 1


def discussions_of(thread: Thread, tokenizer: ThreadTokenizer, design: Design) -> list[Discussion]:
    """The thread once for each source that it could fill: a pass sees more of a long one."""
    likes: dict[str, int] = {}
    for comment in thread.comments:
        if comment.quotable and (text := plain_comment(comment.text)):
            likes[text] = max(comment.likes, likes.get(text, 0))
    language = guess_language(" ".join(likes))
    languages = design.discussion.languages
    if len(likes) < _MIN_COMMENTS or (languages is not None and language not in languages):
        return []
    title = tokenizer.text_ids(plain_text(thread.title or thread.description or ""), language)
    comments = [Encoded(tokenizer.text_ids(text, language), n) for text, n in likes.items()]
    tokens, room = sum(len(c.ids) for c in comments), design.tokenization.source_tokens
    draws = min(_MAX_DRAWS_PER_PASS, max(1, math.floor(tokens / room)))
    return [Discussion(title, comments, min(tokens, room))] * draws


def draw_example(
    discussion: Discussion, tokenizer: ThreadTokenizer, design: Design, rng: random.Random
) -> Sequences:
    """The comments come in random order: exports list them by rank, which would give it away."""
    title, comments, _ = discussion
    read = tokenizer.fitting(title, rng.sample(comments, len(comments)))
    source = tokenizer.source(title, read)
    drawn = draw_by_likes(read, design.discussion.comments_in_target, rng)
    weights = source.weights if design.architecture.social_attention else None
    return Sequences(source.ids, tokenizer.target(title, drawn), weights)


def draw_by_likes(comments: Sequence[Encoded], count: int, rng: random.Random) -> list[Encoded]:
    """Without replacement, each with a chance in proportion to its likes plus one."""
    left, drawn = list(comments), []
    for _ in range(min(count, len(left))):
        (index,) = rng.choices(range(len(left)), [max(0, c.likes) + 1 for c in left])
        drawn.append(left.pop(index))
    return drawn
