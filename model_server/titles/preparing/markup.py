"""Parse an issue body, in Markdown or Jira's wiki markup, into plain lines."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from gistline.model_server.escapes import unescaped, without_terminal_codes

_HEAD_CHARS, _TAIL_CHARS = 48_000, 16_000  # A long log tells most at its two ends.
_MAX_LINE_CHARS = 2_000

# Emphasis, escapes and HTML stay off: they would eat __init__, C:\_dir and List<String>.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
_MARKDOWN.disable(["emphasis", "escape", "code", "inline"])  # `_inline_text` parses what needs it.
_INLINE = MarkdownIt("commonmark", {"html": False}).disable(["emphasis", "escape"])
_INLINE_SYNTAX = re.compile(r"[`\[<&]")
_MARKUP_SIGN = re.compile(r"[\[!<*~_`]")

_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_CODE_OR_STYLE = re.compile(
    r"(?P<code>```.*?(?:```|\Z)|`[^`\n]*`)|<style\b[^<>]{0,200}>(?:[^<]|<!--)*+</style>",
    re.S | re.I,
)
_HTML_PRE = re.compile(r"</?pre\b[^<>]*>", re.I)
_HTML_BREAK = re.compile(r"</?(?:br|p|div|li|tr|details|summary|h[1-6])\b[^<>]*>")
_HTML_TAG = re.compile(
    r"</?(?:a|b|i|u|em|strong|code|tt|kbd|su[bp]|span|font|img|video|[ou]l|table|t[dh]|thead"
    r"|tbody|blockquote|hr|center)(?:\s[^<>]*|/)?>"
)
_URL = re.compile(r"<?\b(?:https?|ftp)://[^\s<>\"')\]]*[^\s<>\"')\].,;:]>?")
_HOST = re.compile(r"://(?:[^/]*@)?(?:www\.)?([^/?#>]*)")
_WORD_BEFORE, _WORD_AFTER = re.compile(r"(?<=[^\W\d] )"), re.compile(r" [a-z]")
_STRONG = re.compile(r"(?<![\w*])(\*{1,3}|~~)(?=[^\s*])(.{1,300}?)(?<=[^\s*])\1(?![\w*])")
_UNDERSCORED_PHRASE = re.compile(r"(?<!\w)(_{1,2})([^\W_][^_]{0,300} [^_]{0,300}[^\s_])\1(?!\w)")
_BOLD_LINE = re.compile(r"(\*{1,3}|__)[^*]{2,200}\1\s*:?")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\u200b\ufeff]")

_JIRA_SIGNS = re.compile(r"\{(?:code|noformat|quote|panel|color)[:}]|^h[1-6]\. |\{\{\S", re.M)
_JIRA_CODE = re.compile(r"\{(?:code|noformat)(?::[^{}\n]*)?\}")
_JIRA_RULES = [
    (re.compile(pattern, re.M), replacement)
    for pattern, replacement in (
        (r"^ *#+ ", "1. "),
        (r"^ *h[1-6]\. *", "# "),
        (r"^ *\*{2,} ", "* "),
        (r"^bq\. ", ""),
        (r"\{(?:quote|panel|color|html)(?::[^{}\n]*)?\}", ""),
        (r"\{\{(.{1,300}?)\}\}", r"`\1`"),
    )
]
# These cannot be Markdown, so they apply to a body that shows no other sign of Jira.
_JIRA_LINK = re.compile(r"\[(?:([^\[\]|\n]{1,300})\|)?(?:https?://|~|\^)[^\[\]\s]*\](?!\()")
_JIRA_IMAGE = re.compile(r"![\w][^!\n]{0,200}\.(?:png|jpe?g|gif)(?:\|[^!\n]{0,80})?!", re.I)


class Line(NamedTuple):
    kind: Literal["heading", "prose", "code"]
    text: str
    starts_block: bool = True


def parse(body: str) -> list[Line]:
    """The body's lines without markup, links, images, tables or HTML comments."""
    if len(body) > _HEAD_CHARS + _TAIL_CHARS:
        body = f"{body[:_HEAD_CHARS]}\n{body[-_TAIL_CHARS:]}"
    body = _CONTROL.sub("", without_terminal_codes(body).replace("\r\n", "\n").replace("\r", "\n"))
    body = _HTML_PRE.sub("\n```\n", _HTML_COMMENT.sub("", body))
    if "</style>" in body.lower():
        body = _CODE_OR_STYLE.sub(lambda found: found["code"] or "", body)
    if "```" not in body and _JIRA_SIGNS.search(body):
        body = _jira_to_markdown(body)
    body = "\n".join(line[:_MAX_LINE_CHARS] for line in body.split("\n"))
    links: dict[str, Any] = {}
    return [line for line in _lines(_MARKDOWN.parse(body, links), links) if line.text]


def opening(body: str, end: int) -> str:
    """The body up to `end`, with what it takes from the rest to parse the same."""
    start = body[:end]
    if "]: " in body or ("```" in body and "```" not in start and _JIRA_SIGNS.search(start)):
        return body
    is_jira = "```" not in body and "{" in body and _JIRA_SIGNS.search(body)
    return f"{start}\n\n{{quote}}" if is_jira else start


def _jira_to_markdown(body: str) -> str:
    parts = _JIRA_CODE.split(body)
    for index in range(0, len(parts), 2):
        for pattern, replacement in _JIRA_RULES:
            parts[index] = pattern.sub(replacement, parts[index])
    return "\n```\n".join(parts)


def _lines(tokens: list[Token], links: dict[str, Any]) -> Iterator[Line]:
    opener = ""
    for token in tokens:
        if token.type == "fence":
            # People often start the first line of a log right after the backticks.
            first = [token.info] if " " in token.info.strip() else []
            lines = filter(None, map(_tidy, first + token.content.split("\n")))
            yield from (Line("code", text, index == 0) for index, text in enumerate(lines))
        elif token.type == "inline" and opener not in ("th_open", "td_open"):
            sources = token.content.split("\n")
            lines_of_text = _inline_text(token.content, links).split("\n")
            bold = {_plain(line) for line in sources if _BOLD_LINE.fullmatch(line.strip())}
            for index, text in enumerate(map(_tidy, lines_of_text)):
                heading = opener == "heading_open" or text in bold
                yield Line("heading" if heading else "prose", text, index == 0)
        opener = token.type


def _inline_text(source: str, links: dict[str, Any]) -> str:
    if not _INLINE_SYNTAX.search(source):
        lines = (line.rstrip(" ").lstrip(" \t") for line in source.split("\n"))
        return _without_inline_markup("\n".join(lines))
    # Code spans wait behind a marker, so that emphasis around them goes and theirs stays.
    spans: list[str] = []
    parts = []
    for child in _INLINE.parseInline(source, links)[0].children or []:
        if child.type == "code_inline":
            spans.append(child.content)
            parts.append(f"\x00{len(spans) - 1}\x00")
        elif child.type in ("softbreak", "hardbreak"):
            parts.append("\n")
        elif child.type == "text":
            parts.append(child.content)
    text = _without_inline_markup("".join(parts))
    return re.sub(r"\x00(\d+)\x00", lambda marker: spans[int(marker[1])], text)


def _without_inline_markup(text: str) -> str:
    if not _MARKUP_SIGN.search(text):
        return text
    text = _JIRA_IMAGE.sub("", _JIRA_LINK.sub(r"\1", text))
    text = _HTML_TAG.sub("", _HTML_BREAK.sub("\n", text))
    return _UNDERSCORED_PHRASE.sub(r"\2", _STRONG.sub(r"\2", text)).replace("```", "")


def _plain(source: str) -> str:
    return _tidy(_without_inline_markup(unescaped(source.replace("`", ""))))


def _tidy(text: str) -> str:
    return " ".join((_URL.sub(_named_if_needed, text) if "://" in text else text).split())


def _named_if_needed(url: re.Match[str]) -> str:
    """A link that is a part of a sentence leaves its host, and any other leaves nothing."""
    is_needed = _WORD_BEFORE.match(url.string, url.start()) or _WORD_AFTER.match(
        url.string, url.end()
    )
    return host[1] if is_needed and (host := _HOST.search(url[0])) else ""
