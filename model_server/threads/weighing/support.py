"""Weigh viewpoints by their likes. This needs no model."""

from collections.abc import Iterable, Mapping

from gistline.schemas.inference import ThreadReply, Viewpoint

LARGE_MINORITY = 0.2
"""The share of the comments from which a group is surely no accident."""

FEW_COMMENTS = 7
"""A thread of so many or fewer is too small for "most" and for percentages."""

_MINORITY_MAX_LIKING = 0.25  # Of the likes that as many average comments have.


def is_minority(comments: int, distinct: int, like_share: float) -> bool:
    """Whether many of the `distinct` comments share a view that few readers like."""
    share = comments / max(1, distinct)
    many = (comments >= 4 and share >= 0.1) or (comments >= 3 and share >= LARGE_MINORITY)
    return many and like_share < share * _MINORITY_MAX_LIKING


def is_majority(view: Viewpoint, comments: int) -> bool:
    return comments > FEW_COMMENTS and view.comment_count > 1 and view.like_share > 0.5


def weigh(reply: ThreadReply, likes: Mapping[str, int]) -> list[Viewpoint]:
    """The reply's viewpoints with their shares, the most liked first.

    `likes` holds the live comments. A viewpoint whose own comment is not among them is dropped.
    Shares count a negative score as no likes.
    """
    total = sum(max(0, count) for count in likes.values())

    def share(ids: Iterable[str]) -> float:
        return sum(max(0, likes[key]) for key in ids) / max(1, total)

    views = []
    for view in reply.viewpoints:
        if view.comment_id in likes:
            ids = [key for key in view.comment_ids if key in likes]
            opposed = [key for key in view.opposed_ids if key in likes]
            support = {"comment_ids": ids, "comment_count": len(ids), "like_share": share(ids)}
            opposition = {"opposed_ids": opposed, "opposed_share": share(opposed)}
            views.append(view.model_copy(update=support | opposition))
    views.sort(key=lambda view: (-view.like_share, -view.comment_count, view.comment_id))

    def is_outvoted(view: Viewpoint) -> bool:
        own, leading = (reply.sides.get(v.comment_id, 0) for v in (view, views[0]))
        distinct = reply.distinct_comments or len(likes)
        return own * leading < 0 < total and is_minority(
            view.comment_count, distinct, view.like_share
        )

    return [view.model_copy(update={"minority": is_outvoted(view)}) for view in views]
