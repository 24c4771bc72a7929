"""Weigh viewpoints by their likes. This needs no model."""

from collections.abc import Iterable, Mapping, Sequence

from schemas.inference import Viewpoint

LARGE_MINORITY = 0.2
"""The share of the comments from which a group is surely no accident."""

_MINORITY_MAX_LIKING = 0.25  # Of the likes that as many average comments have.


def is_minority(comments: int, distinct: int, like_share: float) -> bool:
    """Whether many of the `distinct` comments share a view that few readers like."""
    share = comments / max(1, distinct)
    many = (comments >= 4 and share >= 0.1) or (comments >= 3 and share >= LARGE_MINORITY)
    return many and like_share < share * _MINORITY_MAX_LIKING


def weigh(
    quotes: Iterable[tuple[str, Sequence[str]]], likes: Mapping[str, int], distinct: int | None
) -> list[Viewpoint]:
    """Make viewpoints, the most liked first, from passages and their comment ids (own id first).

    `likes` holds the live comments, of which `distinct` were read and are no copies. A passage
    whose comment is not among them is dropped. Shares count a negative score as no likes.
    """
    total = sum(max(0, count) for count in likes.values())
    views = []
    for text, cited in quotes:
        if cited[0] in likes:
            ids = [comment_id for comment_id in cited if comment_id in likes]
            views.append((text, ids, sum(max(0, likes[key]) for key in ids) / max(1, total)))
    views.sort(key=lambda view: (-view[2], -len(view[1]), view[1][0]))
    return [
        Viewpoint(
            text=text,
            comment_id=ids[0],
            comment_ids=ids,
            comment_count=len(ids),
            like_share=share,
            # The best liked view is no minority, however small its share.
            minority=bool(place and total) and is_minority(len(ids), distinct or len(likes), share),
        )
        for place, (text, ids, share) in enumerate(views)
    ]
