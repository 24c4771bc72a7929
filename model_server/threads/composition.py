"""Weigh viewpoints by their likes and word the summary. This needs no model."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from model_server.sentences import count_words
from schemas.inference import Viewpoint

FRAME_WORDS = 6
"""The most words that introduce one quotation."""

_LEADING_MIN_LIKE_SHARE = 0.2
_MINORITY_MIN_COMMENTS = 3
_MINORITY_MIN_COMMENT_SHARE = 0.1


class _Wording(NamedTuple):
    leading: str
    first: str
    other: str
    minority: str
    likes: str
    one_comment: str
    comments: str


_WORDINGS = {
    language: _Wording(*phrases.split("|"))
    for language, phrases in {
        "en": "Leading view|One view|Another view|Minority view|{} of likes|1 comment|{} comments",
        "es": "Opinión principal|Una opinión|Otra opinión|Opinión minoritaria|{} de los votos"
        "|1 comentario|{} comentarios",
        "ko": "주요 의견|한 의견|다른 의견|소수 의견|공감 {}|댓글 1개|댓글 {}개",
    }.items()
}


def weigh(quotes: Iterable[tuple[str, Sequence[str]]], likes: Mapping[str, int]) -> list[Viewpoint]:
    """Make viewpoints, the most liked first, from passages and their comment ids (own id first).

    `likes` holds the live comments. A passage whose comment is not among them is dropped.
    Shares count a negative score as no likes.
    """
    total = sum(max(0, count) for count in likes.values())
    viewpoints = []
    for text, cited in quotes:
        if cited[0] not in likes:
            continue
        ids = [comment_id for comment_id in cited if comment_id in likes]
        like_share = sum(max(0, likes[comment_id]) for comment_id in ids) / max(1, total)
        comment_share = len(ids) / len(likes)
        minority = (
            total > 0
            and len(ids) >= _MINORITY_MIN_COMMENTS
            and comment_share >= _MINORITY_MIN_COMMENT_SHARE
            and like_share < comment_share / 2
        )
        viewpoints.append(
            Viewpoint(
                text=text,
                comment_id=ids[0],
                comment_ids=ids,
                comment_count=len(ids),
                like_share=like_share,
                minority=minority,
            )
        )
    viewpoints.sort(key=lambda v: (-v.like_share, -v.comment_count, v.comment_id))
    # The best liked view is no minority, however small its share.
    return [first.model_copy(update={"minority": False}) for first in viewpoints[:1]] + viewpoints[
        1:
    ]


def compose(viewpoints: Sequence[Viewpoint], language: str | None, max_words: int) -> str:
    """Quote each viewpoint with its support; bare, if the language or the length allows no more."""
    if wording := _WORDINGS.get(language or ""):
        liked = any(viewpoint.like_share for viewpoint in viewpoints)
        summary = " ".join(
            f"{_frame(viewpoint, wording, first=index == 0, liked=liked)}: “{viewpoint.text}”"
            for index, viewpoint in enumerate(viewpoints)
        )
        if count_words(summary) <= max_words:
            return summary
    return " ".join(f"“{viewpoint.text}”" for viewpoint in viewpoints)


def _frame(viewpoint: Viewpoint, wording: _Wording, *, first: bool, liked: bool) -> str:
    if viewpoint.minority:
        label = wording.minority
    elif first:
        label = (
            wording.leading if viewpoint.like_share >= _LEADING_MIN_LIKE_SHARE else wording.first
        )
    else:
        label = wording.other
    if liked and not viewpoint.minority and viewpoint.like_share >= 0.01:
        return f"{label} ({wording.likes.format(f'{viewpoint.like_share:.0%}')})"
    count = viewpoint.comment_count
    return f"{label} ({wording.one_comment if count == 1 else wording.comments.format(count)})"
