"""Whether a platform keeps a comment from its readers, by the columns of that comment's row."""

import re
from typing import Any

from gistline.schemas.columns import plain
from gistline.schemas.errors import BadRecordError
from gistline.schemas.spelling import flag, is_nothing

_HIDES_WHEN = {"is_hidden": True, "is_spam": True, "is_removed": True, "is_approved": False}
FIELDS = (*_HIDES_WHEN, "deleted_at", "hidden_at", "status", "kind")
_HIDDEN = "hold held heldforreview pending pendingreview awaitingmoderation premod unapproved "
_HIDDEN += "disapproved declined rejected withheld systemwithheld unpublished spam likelyspam "
_HIDDEN += "blocked hidden removed deleted trash trashed posttrashed pingback trackback"
_SHOWN = "approved accepted published visible public active live"
_STATUSES = dict.fromkeys(_HIDDEN.split(), True) | dict.fromkeys(_SHOWN.split(), False)
_NEVER = re.compile(r"0(?:\.0+)?$|000[01]-|1970-01-01|-?infinity")  # How databases write no time.
_TIME = re.compile(r"\d{4}-\d\d-\d\d|\d{9}")
_SCORE = re.compile(r"-?\d{1,8}(?:\.\d+)?")


def is_hidden(picked: dict[str, Any]) -> bool | None:
    """From the fields of `COMMENT_COLUMNS`. None if the row says nothing about it."""
    said = [_by_flag(name, picked[name]) for name in _HIDES_WHEN if name in picked]
    said += [_is_time(picked[name]) for name in ("deleted_at", "hidden_at") if name in picked]
    said += [status_hides(picked[name]) for name in ("status", "kind") if name in picked]
    return any(said) if set(said) - {None} else None


def status_hides(value: Any) -> bool | None:
    return _STATUSES.get(plain(value)) if isinstance(value, str) else None


def _by_flag(name: str, value: Any) -> bool | None:
    """Such a column may also hold a status, when it was set, or a score that decides nothing."""
    try:
        is_set = flag(value)
    except ValueError as error:
        if _SCORE.fullmatch(str(value)) or status_hides(value) is not None:
            return status_hides(value)
        if not _TIME.match(str(value)):
            raise BadRecordError(f"{name.removeprefix('is_')}: {error}") from None
        is_set = _is_time(value)
    return is_set is _HIDES_WHEN[name]


def _is_time(value: Any) -> bool:
    return not (is_nothing(value) or _NEVER.match(str(value)))
