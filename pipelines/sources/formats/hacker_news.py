"""Hacker News, from Algolia's API: an item with its replies, or the hits of a search."""

from collections.abc import Iterator

from gistline.pipelines.sources.formats.adapter import Adapter, Fields, Part, listed

_HIDDEN = (None, "[flagged]", "[dead]", "[deleted]", "[delayed]")


def _item(item: Fields) -> Iterator[Fields | Part]:
    key, story = item.get("objectID", item.get("id")), item.get("story_id")
    tags = [item.get("type"), *listed(item.get("_tags"))]
    if "story" in tags or "poll" in tags or (item.get("title") and not item.get("parent_id")):
        story, text = key, item.get("story_text") or item.get("text")
        about = {"title": item.get("title"), "description": text, "url": item.get("url")}
        yield {"type": "article", "thread_id": story, **about}
        # In a folder of format 1 the story is a comment too, with all its points.
        yield {"type": "comment", "thread_id": key, "comment_id": key, "text": "", "hidden": True}
    else:
        text, parent = item.get("comment_text", item.get("text")), item.get("parent_id")
        yield {
            "type": "comment",
            "thread_id": story,
            "comment_id": key,
            "text": text,
            "parent_id": None if parent == story else parent,
            **({} if item.get("points") is None else {"likes": item["points"]}),
            "at": item["created_at_i"],
            "url": f"https://news.ycombinator.com/item?id={key}",
            "hidden": text in _HIDDEN,
            "title": item.get("story_title"),
        }
    replies = (reply for reply in listed(item.get("children")) if isinstance(reply, dict))
    yield from (Part(reply, {"thread_id": story}) for reply in replies)


ITEM = Adapter(lambda f: "created_at_i" in f and ("objectID" in f or "children" in f), _item)
