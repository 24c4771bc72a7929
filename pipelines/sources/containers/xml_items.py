"""Read an XML export a record at a time.

Each record is cut out and parsed alone. Damage thus costs one record, and no parser ever sees a
DTD, so no entity is expanded and nothing is fetched.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from xml.etree import ElementTree
from xml.parsers import expat

from gistline.pipelines.sources.containers.item import CutShortError, Item, UnreadableError
from gistline.pipelines.sources.containers.text import Window, undecodable
from gistline.schemas.errors import BadRecordError, RecordTooLargeError
from gistline.schemas.limits import MAX_RECORD_BYTES

_PROLOG = re.compile(r"(?:\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE(?:[^\[>]|\[.*?\])*+>)*+", re.S)
_ROOT = re.compile(r"<([\w:.-]++)([^<>]*)>")
_PREFIXES = re.compile(r"""\sxmlns:[\w.-]+=(?:"[^"]*"|'[^']*')""")
# Trackers write the control characters of pasted logs, although XML forbids them.
_FORBIDDEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#(?:0*(?:[0-8]|1[124-9]|2\d|3[01])|x0*(?:[0-8bcefBCEF]|1[0-9a-fA-F]));"
)


def looks_like_xml(head: str) -> bool:
    return bool(re.match(r"\s*<[?!\w]", head))


def xml_items(window: Window, records: Mapping[str, Collection[str]]) -> Iterator[Item]:
    """`records` has, for each known root, the tags of its records."""
    prolog = _PROLOG.match(window.text)
    assert prolog is not None
    if "<!ENTITY" in prolog[0]:
        raise UnreadableError("it declares XML entities, which are never expanded. Remove them")
    root = _ROOT.match(window.text, prolog.end())
    if not root or root[1] not in records:
        found = f"<{root[1][:40]}>" if root else "none"
        expected = " or ".join(f"<{name}>" for name in records)
        raise UnreadableError(f"unknown format: expected the XML root {expected}, found {found}")
    window.take(root.end())
    prefixes = "".join(_PREFIXES.findall(root[2]))
    start = re.compile(rf"<({'|'.join(records[root[1]])})(?=[\s>])|</{root[1]}\s*>")
    while (match := window.skip_to(start)[1]) and match[1]:
        place, text = f":{window.line}", _record(window, match[1])
        try:
            value = ElementTree.fromstring(f"<r{prefixes}>{_FORBIDDEN.sub('', text)}</r>")[0]
        except UnicodeEncodeError:
            yield Item(place, None, text, "xml", undecodable())
        except ElementTree.ParseError as error:
            reason = f"invalid XML: {expat.ErrorString(error.code)}, in this <{match[1]}>"
            damage = BadRecordError(reason, "invalid file")
            is_large = len(text) > MAX_RECORD_BYTES
            yield Item(place, None, text, "xml", RecordTooLargeError() if is_large else damage)
            if window.at == len(window.text) and not window.grow():
                return
        else:
            yield Item(place, value, text, "xml")
    if not match and not root[2].endswith("/"):
        window.raise_damage()
        raise CutShortError(f"damaged XML: the file ends before </{root[1]}>")


def _record(window: Window, tag: str) -> str:
    """Up to its end tag or, if that is lost, to the next record's start."""
    marks = re.compile(rf"<!\[CDATA\[.*?(?:\]\]>|\Z)|(</{tag}\s*>)|(<{tag}[\s>])", re.S)
    while True:
        for mark in marks.finditer(window.text, window.at + 1):
            if mark[1] or mark[2]:
                return window.take(mark.end() if mark[1] else mark.start())
        if not window.grow():
            if not window.is_full():
                window.raise_damage()
            return window.take(len(window.text))
