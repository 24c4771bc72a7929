"""Hold a summary's citations against the sides that people put the comments on."""

from collections import Counter
from collections.abc import Sequence

from gistline.schemas.inference import ThreadReply
from gistline.training.threads.reading import StoredThread

_CONTESTED = 0.2  # The least share of the comments that the smaller side has.


def side_scores(
    threads: Sequence[StoredThread], replies: Sequence[ThreadReply]
) -> dict[str, float | None] | None:
    """In percent, over the comments that have a side. None if none has.

    A view's side is that of its own comment, which is not counted among its supporters.
    """
    counts, by_chance = Counter[str](), 0.0
    for stored, reply in zip(threads, replies, strict=True):
        live = {comment.id for comment in stored.thread.comments}
        sides = {key: side for key, side in stored.notes.sides.items() if key in live}
        sizes = Counter(sides.values())
        views = [view for view in reply.viewpoints if view.comment_id in sides]
        counts["threads"] += bool(sides)
        counts["comments"] += len(sides)
        counts["cited"] += len(sides.keys() & {k for v in reply.viewpoints for k in v.comment_ids})
        for view in views:
            own = sides[view.comment_id]
            for side in (sides[key] for key in view.comment_ids[1:] if key in sides):
                counts["supporters"] += 1
                counts["on_side"] += side == own
                by_chance += (sizes[own] - 1) / (len(sides) - 1)
        largest = dict(sizes.most_common(2))
        if len(largest) == 2 and min(largest.values()) >= _CONTESTED * len(sides):
            counts["contested"] += 1
            counts["both"] += largest.keys() <= {sides[view.comment_id] for view in views}
    if not counts["threads"]:
        return None
    return {
        "threads": counts["threads"],
        "supporters": counts["supporters"],
        "on_side": _percent(counts["on_side"], counts["supporters"]),
        "by_chance": _percent(by_chance, counts["supporters"]),
        "cited": _percent(counts["cited"], counts["comments"]),
        "contested": counts["contested"],
        "both_sides": _percent(counts["both"], counts["contested"]),
    }


def _percent(part: float, whole: int) -> float | None:
    return round(100 * part / whole, 1) if whole else None
