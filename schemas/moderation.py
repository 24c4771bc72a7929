"""Whether a platform keeps a comment from its readers, by the columns of that comment's row."""

from typing import Any

from gistline.schemas.columns import plain
from gistline.schemas.errors import BadRecordError
from gistline.schemas.spelling import flag, is_nothing

_HIDES_WHEN = {"is_hidden": True, "is_spam": True, "is_removed": True, "is_approved": False}
_HIDDEN = "hold held heldforreview pending unapproved premod withheld systemwithheld rejected spam "
_HIDDEN += "likelyspam blocked hidden removed deleted trash trashed posttrashed"
_SHOWN = "approved accepted published visible public active live"
_STATUSES = dict.fromkeys(_HIDDEN.split(), True) | dict.fromkeys(_SHOWN.split(), False)


def is_hidden(picked: dict[str, Any]) -> bool | None:
    """From the fields of `COMMENT_COLUMNS`. None if the row says nothing about it."""
    said = []
    for name in sorted(picked.keys() & _HIDES_WHEN.keys()):
        if (stated := _status(picked[name])) is not None:
            said.append(stated)
            continue
        try:
            value = flag(picked[name])
        except ValueError as error:
            raise BadRecordError(f"{name.removeprefix('is_')}: {error}") from None
        if value is not None:
            said.append(value == _HIDES_WHEN[name])
    if (stated := _status(picked.get("status"))) is not None:
        said.append(stated)
    if "removed_at" in picked:
        said.append(not is_nothing(at := picked["removed_at"]) and at not in (0, "0"))
    return any(said) if said else None


def _status(value: Any) -> bool | None:
    return _STATUSES.get(plain(value[:40])) if isinstance(value, str) else None
