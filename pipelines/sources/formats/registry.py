"""The known formats. To add one, write its adapter and list it here."""

from collections.abc import Callable, Iterable
from xml.etree.ElementTree import Element

from gistline.pipelines.core.record import Kind
from gistline.pipelines.sources.formats import (
    azure,
    bugzilla,
    discourse,
    disqus,
    github,
    guardian,
    hacker_news,
    jira,
    mastodon,
    reddit,
    wordpress,
    youtube,
)
from gistline.pipelines.sources.formats.adapter import Adapter, Fields, Part

ADAPTERS: dict[Kind, list[Adapter]] = {
    "issues": [
        github.ARCHIVE,
        github.WEBHOOK,
        github.COMMENT,
        azure.WORK_ITEM,
        jira.REST,
        bugzilla.COMMENTS,
        bugzilla.BUG,
    ],
    "threads": [
        reddit.THING,
        youtube.RESOURCE,
        discourse.TOPIC,
        discourse.POST,
        guardian.DISCUSSION,
        guardian.COMMENT,
        hacker_news.ITEM,
        mastodon.CONTEXT,
        mastodon.STATUS,
        wordpress.COMMENT,
        wordpress.POST,
    ],
}
"""The first that fits reads a record. One that none fits is read by its column names."""

XML_ROOTS: dict[Kind, dict[str, list[str]]] = {
    "issues": {"rss": ["item"], "bugzilla": ["bug"]},
    "threads": {"disqus": ["thread", "post"], "rss": ["item"]},
}
XML_ADAPTERS: dict[Kind, dict[str, Callable[[Element], Iterable[Fields | Part]]]] = {
    "issues": {"item": jira.read_item, "bug": bugzilla.read_bug},
    "threads": {
        "thread": disqus.read_thread,
        "post": disqus.read_post,
        "item": wordpress.read_item,
    },
}
