"""The Guardian's discussion API, flat or threaded."""

from collections.abc import Iterator

from gistline.pipelines.sources.formats.adapter import Adapter, Fields, Part, at, listed


def _discussion(reply: Fields) -> Iterator[Fields | Part]:
    discussion = reply["discussion"]
    thread = {"thread_id": discussion.get("key")}
    about = {"title": discussion.get("title"), "url": discussion.get("webUrl")}
    yield {"type": "article", **thread, **about}
    yield from (Part(comment, thread) for comment in discussion["comments"])


def _comment(comment: Fields) -> Iterator[Fields | Part]:
    yield {
        "type": "comment",
        "thread_id": at(comment, "discussion.key"),
        "comment_id": comment.get("id"),
        "text": comment["body"],
        "parent_id": at(comment, "responseTo.commentId"),
        "likes": comment.get("numRecommends"),
        "at": comment["isoDateTime"],
        "url": comment.get("webUrl"),
        "hidden": comment.get("status", "visible") != "visible",
    }
    inherited = {"thread_id": at(comment, "discussion.key"), "parent_id": comment.get("id")}
    yield from (Part(reply, inherited) for reply in listed(comment.get("responses")))


DISCUSSION = Adapter(lambda f: isinstance(at(f, "discussion.comments"), list), _discussion)
COMMENT = Adapter(lambda f: "isoDateTime" in f and "body" in f, _comment)
