"""The known formats. To add one, write its adapter and list it here."""

from collections.abc import Callable, Iterable
from xml.etree.ElementTree import Element

from gistline.pipelines.core.record import Kind
from gistline.pipelines.sources.formats import bugzilla, disqus, github, jira, reddit, youtube
from gistline.pipelines.sources.formats.adapter import Adapter, Fields

ADAPTERS: dict[Kind, list[Adapter]] = {
    "issues": [
        github.ARCHIVE,
        github.WEBHOOK,
        github.COMMENT,
        jira.REST,
        bugzilla.COMMENTS,
        bugzilla.BUG,
    ],
    "threads": [reddit.THING, youtube.RESOURCE],
}
"""The first that fits reads a record. One that none fits is read by its column names."""

XML_ROOTS: dict[Kind, dict[str, list[str]]] = {
    "issues": {"rss": ["item"], "bugzilla": ["bug"]},
    "threads": {"disqus": ["thread", "post"]},
}
XML_ADAPTERS: dict[str, Callable[[Element], Iterable[Fields]]] = {
    "item": jira.read_item,
    "bug": bugzilla.read_bug,
    "thread": disqus.read_thread,
    "post": disqus.read_post,
}
