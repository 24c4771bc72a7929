"""Comments with recognisable column names: a flat table, or records with their replies inside."""

import re
from collections.abc import Iterator
from typing import Any

from gistline.pipelines.sources.formats.adapter import Fields, Part, at, listed
from gistline.schemas.columns import COMMENT_COLUMNS

_REDDIT_PREFIX = re.compile(r"t[13]_(?=[a-z0-9]+$)")
_GONE = re.compile(
    r"\\?\[ ?(?:deleted|removed)(?: by (?:reddit|user|moderator)[^\]]*?)? ?\\?\]", re.I
)
_EPOCH = re.compile(r"\d{9,13}(?:\.\d+)?")


def is_article(columns: Fields) -> bool:
    """Whether recognised columns are those of a table of articles, not of comments."""
    is_keyed = ("thread_id" in columns) != ("comment_id" in columns) or "description" in columns
    return is_keyed and {"title", "description"} <= columns.keys() and "text" not in columns


def read_row(fields: Fields) -> Iterator[Fields | Part]:
    draft, columns = COMMENT_COLUMNS.pick(fields), COMMENT_COLUMNS.columns(tuple(fields))
    if str(draft.get("url")).startswith("/r/"):
        draft["url"] = f"https://www.reddit.com{draft['url']}"
    comments = fields.get("comments")
    if isinstance(comments, list) or is_article(draft):
        has_id = "comment_id" in draft and columns.get("thread_id") == "url"
        key = draft["comment_id"] if has_id else draft.get("thread_id", draft.get("comment_id"))
        thread = {} if key is None else {"thread_id": key}
        if draft.get("title"):
            about = {name: draft.get(name) for name in ("title", "description", "url")}
            yield {"type": "article", **thread, **about}
        yield from (Part(comment, thread) for comment in listed(comments))
        return
    if columns.get("url") == columns.get("thread_id"):  # It is the article's.
        draft.pop("url", None)
    _link_up(draft)
    if "link_id" in fields or "subreddit" in fields:
        draft.pop("is_approved", None)  # On Reddit most comments never need a moderator's approval.
    if "comment_id" in draft:  # Otherwise its id is made from its time, which must then stay.
        is_edited = _EPOCH.fullmatch(str(draft.get("edited")))  # Reddit's is false, or a time.
        draft["at"] = draft["edited"] if is_edited else draft.get("at", draft.get("posted"))
    if isinstance(text := draft.get("text"), str) and _GONE.fullmatch(text[:200]):
        draft["deleted"] = True
    elif draft.get("deleted") is True and fields.get("isDeletedByAuthor") is False:
        draft |= {"deleted": False, "hidden": True}  # A moderator of Disqus can restore it.
    yield draft | {"type": "comment"}
    replies = fields.get("replies") or fields.get("children")
    inherited = {"thread_id": draft.get("thread_id"), "parent_id": draft.get("comment_id")}
    for reply in listed(replies) or listed(at(replies, "comments")):
        if isinstance(reply, dict):
            yield Part(reply, inherited)


def _link_up(draft: Fields) -> None:
    """A thread or a parent may be a whole object, as Disqus gives them when asked."""
    if isinstance(thread := draft.get("thread_id"), dict):
        draft["thread_id"] = thread.get("id")
        draft["title"] = thread.get("clean_title") or thread.get("title")
    if isinstance(parent := draft.get("parent_id"), dict):
        draft["parent_id"] = parent.get("id")
    for name in ("thread_id", "comment_id", "parent_id"):
        if isinstance(key := draft.get(name), str) and _REDDIT_PREFIX.match(key):
            draft[name] = key[3:]
    if _whole(draft.get("parent_id")) in ("0", _whole(draft.get("thread_id"))):
        draft["parent_id"] = None


def _whole(key: Any) -> str:
    return str(key).strip().removesuffix(".0")
