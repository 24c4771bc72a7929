"""Say that a record or a table lacks the one field that it must have."""

from collections.abc import Iterable

from gistline.schemas.errors import BadRecordError

_NAMES_SHOWN = 40


class WrongFileError(BadRecordError):
    """What is wrong with this record is probably wrong with its whole file."""


def lacking(field: str, columns: Iterable[str]) -> str:
    names = [name[:40] for name in dict.fromkeys(columns) if name]
    found = ", ".join(names[:_NAMES_SHOWN]) + (", …" if len(names) > _NAMES_SHOWN else "")
    return (
        f"{field}: missing. No column holds the {field}; found {found or 'none'}. Export it "
        f"too, or name it with --map {field}=COLUMN"
    )
