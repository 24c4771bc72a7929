"""Word a summary from its viewpoints. This needs no model, so new likes cost no model call."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gistline.model_server.points.wording import paragraph
from gistline.model_server.sentences import count_words
from gistline.model_server.threads.weighing.support import FEW_COMMENTS, is_majority, weigh
from gistline.schemas.inference import ThreadReply

_LEAST_SHARE_SHOWN = 0.01
MIN_TOPICS = 2


class _Wording(NamedTuple):
    topics: str
    conjunction: str
    only: str
    majority: str
    most_liked: str
    most_common: str
    several: tuple[str, ...]
    """For the later views that stand for several comments, in turn."""
    single: tuple[str, ...]
    minority: str
    likes: str
    comments: str


_WORDINGS = {
    "en": _Wording(
        topics="Commenters also discuss {}.",
        conjunction="and",
        only="The only comment",
        majority="Most readers back this view",
        most_liked="The most popular view",
        most_common="The most common view",
        several=("Some commenters argue", "Others say", "Others add"),
        single=("One commenter says", "Another adds", "Another writes"),
        minority="A minority view",
        likes="{} of likes",
        comments="{} comments",
    ),
    "es": _Wording(
        topics="También se comentan {}.",
        conjunction="y",
        only="El único comentario",
        majority="La mayoría apoya esta opinión",
        most_liked="La opinión más votada",
        most_common="La opinión más repetida",
        several=("Algunos lectores sostienen", "Otros dicen", "Otros añaden"),
        single=("Un lector dice", "Otro añade", "Otro escribe"),
        minority="Una opinión minoritaria",
        likes="{} de los votos",
        comments="{} comentarios",
    ),
    "ko": _Wording(
        topics="그 밖의 주제: {}.",
        conjunction="및",
        only="유일한 댓글",
        majority="다수 의견",
        most_liked="공감이 가장 많은 의견",
        most_common="가장 많은 의견",
        several=("다른 의견", "또 다른 의견"),
        single=("한 독자의 의견", "다른 독자의 의견"),
        minority="소수 의견",
        likes="공감 {}",
        comments="댓글 {}개",
    ),
}


CLOSING = (
    "(" + "|".join(" " + w.topics.format("[^“”]{0,400}")[:-1] for w in _WORDINGS.values()) + r")\.$"
)
"""A regular expression for the sentence that names a summary's other subjects."""


def worded(reply: ThreadReply, likes: Mapping[str, int], max_words: int) -> ThreadReply:
    """The reply with its viewpoints weighed by `likes`, and the summary that they make."""
    viewpoints = weigh(reply, likes)
    reply = reply.model_copy(update={"viewpoints": viewpoints})
    if reply.method == "points":
        summary = paragraph(reply, len(likes), max_words)
        return reply.model_copy(update={"summary": summary or None})
    said = [_said(v.text, reply.restatements.get(v.comment_id)) for v in viewpoints]
    summary = " ".join(said)
    if said and (wording := _WORDINGS.get(reply.language or "")):
        frames = _frames(reply, len(likes), wording)
        views = " ".join(f"{frame}: {text}" for frame, text in zip(frames, said, strict=True))
        fuller = (views + closing for closing in _closings(reply.topics, wording))
        summary = next((text for text in fuller if count_words(text) <= max_words), summary)
    return reply.model_copy(update={"summary": summary or None})


def frame_words(language: str) -> tuple[int, int]:
    """The words to leave free before the first quotation, and before each later one."""
    wording = _WORDINGS.get(language)
    if wording is None:
        return 0, 0
    first = count_words(f"{wording.majority} {wording.likes}")
    return first, 1 + max(map(count_words, wording.several + wording.single))


def _said(passage: str, restatement: str | None) -> str:
    """Quotation marks are for a reader's very words, even if a network wrote them out."""
    if restatement and restatement.rstrip(".") != passage.rstrip("."):
        return restatement
    return f"“{passage}”"


def _closings(topics: Sequence[str], wording: _Wording) -> Iterator[str]:
    """The longest first."""
    for count in range(len(topics), MIN_TOPICS - 1, -1):
        *others, last = topics[:count]
        yield " " + wording.topics.format(f"{', '.join(others)} {wording.conjunction} {last}")
    yield ""


def _frames(reply: ThreadReply, comments: int, wording: _Wording) -> Iterator[str]:
    several, single = iter(wording.several), iter(wording.single)
    for place, viewpoint in enumerate(reply.viewpoints):
        count, share = viewpoint.comment_count, viewpoint.like_share
        support = wording.comments.format(count) if count > 1 else ""
        if comments > FEW_COMMENTS and share >= _LEAST_SHARE_SHOWN and not viewpoint.minority:
            support = f"{share:.0%}" if place else wording.likes.format(f"{share:.0%}")

        if comments == 1:
            label = wording.only
        elif viewpoint.minority:
            label = wording.minority
        elif place == 0 and share:
            # A stored reply of format 1 has no sides, and counts opponents among the supporters.
            is_most = reply.sides and is_majority(viewpoint, comments)
            label = wording.majority if is_most else wording.most_liked
        elif count == 1:
            label = next(single, wording.single[-1])
        else:
            label = next(several, wording.several[-1]) if place else wording.most_common
        yield f"{label} ({support})" if support else label
