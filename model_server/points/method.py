"""From a discussion to a reply of points, which awaits wording."""

from functools import partial

from gistline.model_server.points.choice import Chooser
from gistline.model_server.points.proposals import Proposer
from gistline.model_server.points.writer import PointWriter
from gistline.model_server.threads.weighing.discussion import Discussion
from gistline.schemas.inference import ThreadReply

WRITTEN_LANGUAGES = ("en",)
"""In the others a point is a reader's own sentence, unless the client has a writer."""


def points(discussion: Discussion, writer: PointWriter | None) -> ThreadReply:
    write = partial(writer.drafts, time_slice=discussion.panel.time_slice) if writer else None
    chosen = Chooser(discussion, Proposer(discussion, write)).choose()
    if not chosen:
        return discussion.skipped("no comment has a printable view that makes sense by itself")
    voices, reason = discussion.meaning.voices, None
    replaced = sum(point.author != "outside" for point in chosen)
    if discussion.request.drafts is not None and replaced:
        reason = (
            f"the shipped writer answered for {replaced} of {len(chosen)} points, for which "
            "--writer gave nothing that passed the checks"
        )
    by_id = {voices[point.voice].comment.id: point for point in chosen}
    details = {
        "restatements": {key: point.clause for key, point in by_id.items() if point.clause},
        "qualities": {key: round(point.quality, 3) for key, point in by_id.items()},
        "reason": reason,
    }
    return discussion.reply("points", chosen).model_copy(update=details)
