"""Read JSON Lines, arrays and documents a value at a time, and find the next value after damage.

A damaged record must cost only itself. Streaming parsers such as ijson stop for good at the first
error, so this steers the standard decoder.
"""

import json
import re
from collections.abc import Callable, Generator, Iterator
from itertools import count
from typing import Any

from gistline.pipelines.sources.containers.item import CutShortError, Item
from gistline.pipelines.sources.containers.text import Window
from gistline.schemas.errors import BadRecordError, RecordTooDeepError, RecordTooLargeError
from gistline.schemas.limits import MAX_PAYLOAD_BYTES, MAX_RECORD_BYTES

LISTS = (
    *("issues", "bugs", "tickets", "threads", "posts", "comments"),
    *("items", "children", "nodes", "edges", "node", "hits"),
    *("data", "values", "value", "results", "records", "rows", "response", "payload", "page"),
)
"""The keys under which a document lists its records."""

_DECODER = json.JSONDecoder()
_TOKEN = re.compile(r"[^\s\ufeff\x1e]")
_LINE_END = re.compile(r"\n")
_BLANK_TO_LINE_END = re.compile(r"[ \t]*(?:\n|\Z)")
_ANOTHER_RECORD = re.compile(r"[^\n]*\n\s*^(?:\{|[^\s\"}\]])", re.M)
_FIRST_KEY = re.compile(r'\{\s*("[^"\\]{0,200}")')
_RECORDS = r"\[\s*(?:[\[\]{]|null|$)"
_START = re.compile(rf"\s*+(?:(?:#|//|```)[^\n]*\n\s*+)*(?:\{{|{_RECORDS})")
_LONGEST_TOKEN = 16
_MAX_WRAPPERS = 4

Wrap = Callable[[Any], Any]


class _InvalidJsonError(BadRecordError):
    def __init__(self, reason: str) -> None:
        super().__init__(reason, "invalid JSON")


_BROKEN = (_InvalidJsonError, RecordTooLargeError, RecordTooDeepError)
"""The value at the window's position does not parse."""


def looks_like_json(head: str) -> bool:
    """A damaged first line does not hide JSON Lines, nor does "[Draft]" make a table JSON."""
    lines = [line.strip() for line in head.split("\n", 20)[:20] if line.strip()]
    objects = sum(line.startswith('{"') and line.endswith("}") for line in lines)
    return bool(_START.match(head)) or 3 * objects >= len(lines)


def json_items(window: Window) -> Iterator[Item]:
    is_lines = False
    while token := _peek(window):
        place = f":{window.line}"
        if token == "[" and not (is_lines or _is_stray_array(window)):
            yield from _elements(window, lambda element: element)
            continue
        try:
            value, text = _value(window)
        except _BROKEN as error:
            is_line = is_lines or token != "{" or _ANOTHER_RECORD.match(window.text, window.at)
            yield from [_bad_line(window, error)] if is_line else _salvaged(window, error)
            continue
        if not isinstance(value, dict):
            yield Item(place, None, text + window.skip_to(_LINE_END)[0], "line")
            continue
        is_lines = "\n" not in text and bool(_BLANK_TO_LINE_END.match(window.text, window.at))
        yield Item(place, value, text, "line" if is_lines else "json")
    window.raise_damage()


def _is_stray_array(window: Window) -> bool:
    return not re.match(_RECORDS, window.text[window.at : window.at + 200])


def _peek(window: Window) -> str:
    match = window.skip_to(_TOKEN)[1]
    return match[0] if match else ""


def _value(window: Window) -> tuple[Any, str]:
    window.drop_taken()
    while True:
        try:
            value, end = _DECODER.raw_decode(window.text, window.at)
        except json.JSONDecodeError as error:
            cause, offset = error.msg.removesuffix(" at"), error.pos - window.at
            is_cut = "Unterminated" in cause or error.pos > len(window.text) - _LONGEST_TOKEN
            if is_cut and window.grow():
                continue
            if is_cut and window.is_full():
                raise RecordTooLargeError from None
            raise _InvalidJsonError(f"invalid JSON: {cause} at character {offset}") from None
        except RecursionError:
            raise RecordTooDeepError from None
        except ValueError:
            raise _InvalidJsonError("invalid JSON: a number has too many digits") from None
        if end < len(window.text) or not window.grow():  # A number may go on.
            return value, window.take(end)


def _bad_line(window: Window, error: BadRecordError) -> Item:
    place = f":{window.line}"
    line = window.next_line()
    if len(line) > MAX_RECORD_BYTES and not line.endswith("\n"):
        window.skip_to(_LINE_END)
    # Without a reason of ours it is parsed again alone, and so is told of as in Kafka.
    return Item(
        place, None, line.strip(), "line", None if isinstance(error, _InvalidJsonError) else error
    )


def _elements(window: Window, wrap: Wrap) -> Generator[Item, None, bool]:
    """Returns whether the array was closed."""
    window.take(window.at + 1)
    model: dict[str, Any] = {}
    for index in count():
        while (token := _peek(window)) == ",":
            window.take(window.at + 1)
        place = f":{window.line}[{index}]"
        if token == "]":
            window.take(window.at + 1)
            return True
        if not token:
            window.raise_damage()
            yield Item(place, damage=CutShortError("damaged JSON: the file ends inside an array"))
            break
        try:
            value, text = _value(window)
        except _BROKEN as error:
            passed, has_more = _skip_element(window, model)
            if not has_more:
                window.raise_damage()
            reason = f"{error}{'' if has_more else '; unread from here on'}"
            yield Item(place, None, passed, damage=BadRecordError(reason, error.cause))
            if not has_more:
                break
            continue
        model = value if isinstance(value, dict) else model
        wrapped = wrap(value)
        yield Item(place, wrapped, text if wrapped is value else None)
    return False


def _skip_element(window: Window, model: dict[str, Any]) -> tuple[str, bool]:
    """Move to the next object that starts like the last sound one, and has most of its keys."""
    opening = _FIRST_KEY.match(window.text, window.at)
    key = json.dumps(next(iter(model)), ensure_ascii=False) if model else opening and opening[1]
    pattern = re.compile(r"\{\s*" + re.escape(key or '"'))
    passed = window.take(window.at + 1)
    while True:
        more, match = window.skip_to(pattern)
        passed = passed if len(passed) > MAX_PAYLOAD_BYTES else passed + more
        if not match:
            return passed, False
        line = window.line
        try:
            value, text = _value(window)
        except _BROKEN:
            passed += window.take(window.at + 1)
            continue
        if 2 * len(value.keys() & model.keys()) >= len(model):
            window.at, window.line = window.at - len(text), line
            return passed, True
        passed += text


def _salvaged(window: Window, error: BadRecordError) -> Iterator[Item]:
    """An object that is too large or damaged may still list sound records."""
    place, start = f":{window.line}", window.text[window.at : window.at + MAX_PAYLOAD_BYTES]
    has_listed = False
    try:
        for item in _listed(window, lambda inner: inner, 1):
            has_listed = True
            yield item
        if has_listed:
            return
    except _BROKEN as later:
        if has_listed:
            place, start, error = f":{window.line}", "", later
        passed, _ = window.skip_to(re.compile(r"\n(?=[{\[])"))
        start = start or passed
    if not _peek(window):
        window.raise_damage()
    yield Item(place, None, start.strip(), damage=error)


def _listed(window: Window, wrap: Wrap, depth: int) -> Generator[Item, None, bool]:
    """Each record comes inside a copy of the object, with the keys that stand before the list."""
    window.take(window.at + 1)
    known: dict[str, Any] = {}
    while (token := _peek(window)) != "}":
        if token == ",":
            window.take(window.at + 1)
            continue
        key = _value(window)[0]
        if not isinstance(key, str) or _peek(window) != ":":
            raise _InvalidJsonError("invalid JSON: expected a key and a colon")
        window.take(window.at + 1)
        token = _peek(window)
        opener = token if key in LISTS and depth <= _MAX_WRAPPERS else ""

        def inside(value: Any, key: str = key) -> Any:
            return wrap({**known, key: value})

        if opener == "[":
            is_closed = yield from _elements(window, lambda element: inside([element]))
        elif opener == "{":
            is_closed = yield from _listed(window, inside, depth + 1)
        else:
            known[key], is_closed = _value(window)[0], True
        if not is_closed:
            return False
    window.take(window.at + 1)
    return True
