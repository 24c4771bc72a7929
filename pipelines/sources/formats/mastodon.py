"""The context of a Mastodon status. The status that began the conversation is its article."""

from collections.abc import Iterator
from textwrap import shorten

from gistline.pipelines.sources.formats.adapter import Adapter, Fields, Part, at, listed
from gistline.pipelines.sources.formats.rich_text import from_html

_TITLE_CHARS = 200


def _context(context: Fields) -> Iterator[Part]:
    statuses = [*listed(context["ancestors"]), *listed(context["descendants"])]
    root = statuses and (at(statuses[0], "in_reply_to_id") or at(statuses[0], "id"))
    for status in statuses:
        yield Part(status | {"root_id": root} if isinstance(status, dict) else status)


def _status(status: Fields) -> Iterator[Fields]:
    root, parent, text = status["root_id"], status.get("in_reply_to_id"), status.get("content")
    is_hidden = status.get("visibility") in ("private", "direct")
    time = status.get("edited_at") or status.get("created_at")
    draft = {"thread_id": root, "at": time, "url": status.get("url")}
    if status.get("id") != root:
        yield draft | {
            "type": "comment",
            "comment_id": status.get("id"),
            "text": text,
            "parent_id": None if parent == root else parent,
            "likes": status["favourites_count"],
            "hidden": is_hidden,
        }
    elif isinstance(text, str) and not is_hidden:
        words = from_html(text)
        title = shorten(words[: 2 * _TITLE_CHARS], _TITLE_CHARS, placeholder="…")
        title = words[:_TITLE_CHARS] if title == "…" else title
        yield draft | {"type": "article", "title": title, "description": words}


CONTEXT = Adapter(lambda f: "ancestors" in f and "descendants" in f, _context)
STATUS = Adapter(lambda f: "root_id" in f and "favourites_count" in f, _status)
