"""WordPress's REST comments and posts, and its XML export. It keeps no likes."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from gistline.model_server.escapes import unescaped
from gistline.pipelines.sources.formats.adapter import Adapter, Fields, Part, at
from gistline.pipelines.sources.formats.columns import WrongFileError
from gistline.schemas.errors import OtherEventError

_LINKBACKS = ("pingback", "trackback")
_APPROVED = ("approved", "approve", "1")


def _comment(comment: Fields) -> Iterator[Fields]:
    if comment.get("type") in _LINKBACKS:
        raise OtherEventError("pingback")
    parent = comment.get("parent")
    yield {
        "type": "comment",
        "thread_id": comment["post"],
        "comment_id": comment.get("id"),
        "text": at(comment, "content.rendered") or at(comment, "content.raw"),
        "parent_id": None if parent in (0, "0") else parent,
        "at": comment.get("date_gmt"),
        "url": comment.get("link"),
        "hidden": comment.get("status", "approved") not in _APPROVED,
    }


def _post(post: Fields) -> Iterator[Fields]:
    title = at(post, "title.rendered")
    yield {
        "type": "article",
        "thread_id": post.get("id"),
        "title": unescaped(title) if isinstance(title, str) else None,
        "description": at(post, "excerpt.rendered") or None,
        "url": post.get("link"),
    }


def read_item(item: Element) -> Iterator[Fields | Part]:
    """Each comment goes on in the shape of the REST API."""
    if (key := item.findtext("{*}post_id")) is None:
        raise WrongFileError("unknown format: this RSS is no export of WordPress", "invalid file")
    if not (comments := item.findall("{*}comment")):
        raise OtherEventError("post without comments")
    link, status = item.findtext("link"), item.findtext("{*}status")
    is_public = status in (None, "publish", "inherit") and not item.findtext("{*}post_password")
    yield {"type": "article", "thread_id": key, "title": item.findtext("title"), "url": link}
    for comment in comments:
        own = {child.tag.rpartition("}comment_")[2]: child.text for child in comment}
        yield Part(
            {name: own.get(name) for name in ("id", "parent", "type", "date_gmt")}
            | {
                "post": key,
                "content": {"raw": own.get("content")},
                "link": link and f"{link}#comment-{own.get('id')}",
                "status": (own.get("approved") or "").strip() if is_public else "private",
            }
        )


COMMENT = Adapter(lambda f: "post" in f and isinstance(f.get("content"), dict), _comment)
POST = Adapter(lambda f: "slug" in f and isinstance(f.get("title"), dict), _post)
