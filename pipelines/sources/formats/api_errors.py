"""Tell an API's error reply, which a script may have saved in the place of a page of results."""

import re
from http import HTTPStatus
from typing import Any

from gistline.pipelines.sources.containers.json_items import LISTS
from gistline.pipelines.sources.formats.adapter import Fields, at, listed
from gistline.pipelines.sources.formats.columns import WrongFileError

_MARKS = ("error", "errors", "errorMessages", "error_description", "documentation_url", "typeKey")
_STATUSES = ("status", "statusCode", "status_code", "status-code", "code", "data.status")
_MESSAGES = ("message", "error.message", "error_description", "errorMessages", "errors", "detail")
_FAILURE = re.compile(r"[45]\d\d\b|(?:error|fail)$", re.I)
_PHRASES = {status.phrase.lower() for status in HTTPStatus if status >= 400}
_IDS = ("key", "number", "id", "thread_id", "comment_id")


def refuse_error_reply(fields: Fields, columns: dict[str, str], *, is_alone: bool) -> None:
    """`columns` has the key of each of our fields that the object seems to hold."""
    has_id = any(columns.get(name, "$id") != "$id" for name in _IDS)
    has_text = (columns.get("body") or columns.get("text")) not in (None, "message", "details")
    has_failed = _says_failure(fields) or (is_alone and list(columns.values()) == ["message"])
    if has_id or has_text or not has_failed or any(map(_holds_records, _lists(fields))):
        return
    messages = (at(fields, path) for path in (*_MESSAGES, "error", "response", "title"))
    message = next(filter(None, messages), "")
    first = next(iter(listed(message)), message)
    said = str(at(first, "message") or first)[:120]
    raise WrongFileError(
        f"it is an API's error reply, and not content: {said!r}. Fetch it again", "invalid file"
    )


def _says_failure(fields: Fields) -> bool:
    statuses = [str(at(fields, path)) for path in _STATUSES]
    words = str(fields.get("message") or fields.get("detail"))
    is_disqus = bool(fields.get("code")) and isinstance(fields.get("response"), str)
    is_bare = len(fields) == 1 and (_FAILURE.match(words) or words.lower() in _PHRASES)
    has_mark = any(map(fields.get, _MARKS)) or "errorMessages" in fields
    return bool(has_mark or is_disqus or is_bare or any(map(_FAILURE.fullmatch, statuses)))


def _lists(fields: Fields) -> list[Any]:
    return [fields[key] for key in LISTS if key in fields]


def _holds_records(value: Any) -> bool:
    """GraphQL sends what it could fetch along with its errors."""
    if isinstance(value, dict):
        return any(isinstance(v, dict | list) and v for k, v in value.items() if k != "params")
    return bool(listed(value))
