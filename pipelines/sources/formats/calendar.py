"""Read times as people and spreadsheets write them."""

import json
import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any

from dateutil import parser, tz

from gistline.schemas.fields import parse_time, to_datetime
from gistline.schemas.spelling import GROUPED, count, is_nothing

_LONGEST = 100
_NUMERIC_DATE = r"(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)\b"
_DATE_VALUE = re.compile(rf'"{_NUMERIC_DATE}[\d:,. TAPMUCZ+-]{{0,24}}"')
_RELATIVE = re.compile(r".*\bago\b.*|just now", re.I)
_SPREADSHEET_DAYS = (25_569, 80_000)  # From 1970 to 2119.
_ZONES = {"UT": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9}
_ZONES |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}


class AmbiguousDateError(Exception):
    """It could be day first or month first, and nothing so far says which."""


class Calendar:
    """Reads one file's times."""

    def __init__(self, day_first: bool | None) -> None:
        self.day_first = day_first

    def learn_from(self, value: Any) -> bool:
        """Look through a record for a date that can be read one way only. True once one is."""
        for first, _, second, _ in _DATE_VALUE.findall(json.dumps(value, default=str)):
            self._learn(int(first), int(second))
        return self.day_first is not None

    def time(self, value: Any) -> str | None:
        """As ISO 8601, or a `ValueError`. A time that names no zone is UTC."""
        if isinstance(value, str) and len(value) > _LONGEST:
            raise ValueError("too long for a time")
        if is_nothing(value) or (isinstance(value, str) and _RELATIVE.fullmatch(value)):
            return None
        try:
            moment = to_datetime(parse_time(self._plain(value)))
        except (ValueError, OverflowError, ArithmeticError):
            raise ValueError(f"expected a date from 1970 on, got {value!r:.40}") from None
        return moment.isoformat() if moment else None

    def _plain(self, value: Any) -> Any:
        if isinstance(value, date):
            return value.isoformat()
        if isinstance(value, str):
            value = value.strip()
            with suppress(ValueError):
                return datetime.fromisoformat(value).isoformat()
            if re.fullmatch(r"[\d.,]+E\+\d+", value, re.I):
                raise ValueError  # A spreadsheet has rounded it.
            if GROUPED.fullmatch(value):
                value = count(value)
            elif re.fullmatch(r"\d+(?:[.,]\d+)?", value):
                value = float(value.replace(",", "."))
            else:
                return self._written(value).isoformat()
        if isinstance(value, int | float) and _SPREADSHEET_DAYS[0] <= value < _SPREADSHEET_DAYS[1]:
            return timedelta(days=value - _SPREADSHEET_DAYS[0]).total_seconds().__round__()
        return value

    def _written(self, text: str) -> datetime:
        day_first = not re.match(r"\d{4}", text)
        if numeric := re.match(_NUMERIC_DATE, text):
            first, second = int(numeric[1]), int(numeric[3])
            self._learn(first, second)
            if self.day_first is None and first != second and numeric[2] != ".":
                raise AmbiguousDateError(text)
            day_first = self.day_first is not False
            if (second if day_first else first) > 12:
                raise ValueError  # dateutil would swap them without a word.
        text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)| \(.{0,60}\)$", "", text)  # dateutil inverts "GMT+1".
        readings = {
            parser.parse(text, dayfirst=day_first, tzinfos=_zone, default=datetime.fromisoformat(d))
            for d in ("2000-01-01", "2004-03-03")
        }
        if len(readings) > 1:
            raise ValueError  # It lacks its year, month or day.
        return readings.pop()

    def _learn(self, first: int, second: int) -> None:
        if self.day_first is None and (first > 12) != (second > 12):
            self.day_first = first > 12


def _zone(name: str | None, offset: int | None) -> Any:
    if offset is None and name and name not in _ZONES:
        raise ValueError
    return tz.tzoffset(None, 3600 * _ZONES.get(name or "UT", 0) if offset is None else offset)
