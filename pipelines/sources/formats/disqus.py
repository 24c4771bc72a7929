"""Disqus's XML export, which holds no likes. Its API's posts are rows like any other."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from gistline.pipelines.sources.formats.adapter import Fields


def read_thread(thread: Element) -> Iterator[Fields]:
    yield {
        "type": "delete" if thread.findtext("isDeleted") == "true" else "article",
        "thread_id": _id(thread),
        "title": thread.findtext("title"),
        "description": thread.findtext("message") or None,
        "url": thread.findtext("link"),
        "at": thread.findtext("createdAt"),
    }


def read_post(post: Element) -> Iterator[Fields]:
    yield {
        "type": "comment",
        "deleted": post.findtext("isDeleted"),
        "is_spam": post.findtext("isSpam") or False,
        "is_approved": post.findtext("isApproved"),
        "thread_id": _id(post.find("thread")),
        "comment_id": _id(post),
        "text": post.findtext("message"),
        "parent_id": _id(post.find("parent")),
        "at": post.findtext("createdAt"),
    }


def _id(element: Element | None) -> str | None:
    attributes = {} if element is None else element.attrib
    return next((value for name, value in attributes.items() if name.endswith("}id")), None)
