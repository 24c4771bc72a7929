"""Turn Jira's two forms of rich text into the Markdown that the title model reads.

A row holds the hash of its body, so the same export must give the same Markdown in every release.
That is why the standard library only parses the HTML, and the spelling is this table's.
"""

import re
from html.parser import HTMLParser
from typing import Any

from gistline.pipelines.sources.formats.adapter import at, listed
from gistline.schemas.errors import RecordTooDeepError
from gistline.schemas.limits import MAX_NESTING

_MARKUP = re.compile(
    r"<(?P<tag>/?[a-z][\w:-]*+)(?:\"[^\"<]*+\"|[^<>])*+>|<!--.*?(?:-->|\Z)|<[!?][^<>]*+>|<|&(?=#\d{9})",
    re.I | re.S | re.A,
)
_BLOCK = ("\n\n", "\n\n")
_FENCE = ("\n\n```\n", "\n```\n\n")
_NODES = {
    "paragraph": _BLOCK,
    "heading": ("\n\n# ", "\n\n"),
    "codeBlock": _FENCE,
    "listItem": ("\n- ", "\n"),
    "taskItem": ("\n- ", "\n"),
    "hardBreak": ("\n", ""),
}
_TAGS = {
    **dict.fromkeys(("p", "div", "tr", "ul", "ol", "blockquote"), _BLOCK),
    **{f"h{level}": _NODES["heading"] for level in range(1, 7)},
    **dict.fromkeys(("tt", "code"), ("`", "`")),
    **dict.fromkeys(("td", "th"), ("", " ")),
    "pre": _FENCE,
    "li": ("\n- ", ""),
    "br": ("\n", ""),
}


def from_document(document: dict[str, Any]) -> str:
    """From the Atlassian Document Format, a tree of nodes."""
    return _tidy(_node(document, 0))


def _node(node: Any, depth: int) -> str:
    if depth > MAX_NESTING // 2:
        raise RecordTooDeepError
    kind = str(at(node, "type"))
    own = at(node, "text") or at(node, "attrs.text") or at(node, "attrs.url") or ""
    if any(at(mark, "type") == "code" for mark in listed(at(node, "marks"))):
        own = f"`{own}`"
    inner = "".join([_node(child, depth + 1) for child in listed(at(node, "content"))])
    before, after = _NODES.get(kind, ("", ""))
    return f"{before}{own}{inner.strip() if kind == 'listItem' else inner}{after}"


class _Html(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._is_code = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if not self._is_code:
            self.parts.append(_TAGS.get(tag, ("", ""))[0])
        self._is_code |= tag == "pre"

    def handle_endtag(self, tag: str) -> None:
        self._is_code &= tag != "pre"
        if not self._is_code:
            self.parts.append(_TAGS.get(tag, ("", ""))[1])

    def handle_data(self, data: str) -> None:
        follows_break = self.parts[-1:] == [""] and self.parts[-2:-1] == ["\n"]
        self.parts.append(data.lstrip("\n") if follows_break else data)


def from_html(html: str) -> str:
    parser = _Html()
    parser.feed(_MARKUP.sub(_bare, html))
    parser.close()
    return _tidy("".join(parser.parts))


def _bare(markup: re.Match[str]) -> str:
    """The parser reads on to the end from each `<` that never closes, so it gets whole tags."""
    if markup["tag"]:
        return f"<{markup['tag']}{'/' * markup[0].endswith('/>')}>"
    return {"<": "&lt;", "&": "&amp;"}.get(markup[0], "")


def _tidy(text: str) -> str:
    return re.sub(r"\n{3,}", "\n\n", text).strip()
