"""Recognise our fields among a table's columns or an object's keys."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

from gistline.pipelines.sources.formats.adapter import Fields
from gistline.schemas.errors import BadRecordError

_NAMES_SHOWN = 40


class NoColumnError(BadRecordError):
    """A record lacks the one field that it must have, so its whole file probably does."""


class Synonyms:
    """Each field's names, the best first. Letter case, spaces and punctuation do not count."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self._names = {field: own.split() for field, own in names.items()}
        self.columns = lru_cache(1024)(self._columns)

    def pick(self, fields: Fields) -> Fields:
        return {field: fields[column] for field, column in self.columns(tuple(fields)).items()}

    def _columns(self, columns: tuple[str, ...]) -> dict[str, str]:
        """The column of each field that has one."""
        given = {plain(column): column for column in reversed(columns)}
        best = {f: next((n for n in names if n in given), None) for f, names in self._names.items()}
        return {field: given[name] for field, name in best.items() if name}


def plain(column: str) -> str:
    return re.sub(r"\(utc\)|(?!^#$)[\W_]", "", unicodedata.normalize("NFKC", column).casefold())


def lacking(field: str, columns: Iterable[str]) -> str:
    """The reason for a record or a table without the one field that it must have."""
    names = [name[:40] for name in dict.fromkeys(columns) if name]
    found = ", ".join(names[:_NAMES_SHOWN]) + (", …" if len(names) > _NAMES_SHOWN else "")
    return (
        f"{field}: missing. No column holds the {field}; found {found or 'none'}. Export it "
        f"too, or name it with --map {field}=COLUMN"
    )
