"""Read times, counts and ids as people and spreadsheets write them. Each raises `ValueError`."""

import json
import math
import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from dateutil import parser, tz

from gistline.schemas.fields import parse_time, to_datetime

_NOTHING = {"", "-", "--", "n/a", "na", "nan", "nat", "null", "none", "false", "\\n"}
_NUMERIC_DATE = r"(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)\b"
_DATE_VALUE = re.compile(rf'"{_NUMERIC_DATE}[\d:,. TAPMUCZ+-]{{0,24}}"')
_RELATIVE = re.compile(r".*\bago\b.*|just now", re.I)
_SPREADSHEET_DAYS = (25_569, 80_000)  # From 1970 to 2119.
_ZONES = {"UT": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9}
_ZONES |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,.' \u00a0\u202f’])(?:\d{2,3}\1)*\d{3}(?:(?!\1)[.,]0+)?")
_SCALED = re.compile(r"([+-]?\d{1,18}(?:[.,]\d{1,18})?(?:e\+?\d\d?)?)\s*([kmb]?)", re.I)
_SCALES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}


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
        """As ISO 8601. A time that names no zone is UTC."""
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
            if _GROUPED.fullmatch(value):
                value = count(value)
            elif re.fullmatch(r"\d+(?:[.,]\d+)?", value):
                value = float(value.replace(",", "."))
            else:
                return self._written(value).isoformat()
        if isinstance(value, int | float) and _SPREADSHEET_DAYS[0] <= value < _SPREADSHEET_DAYS[1]:
            return timedelta(days=value - _SPREADSHEET_DAYS[0]).total_seconds().__round__()
        while isinstance(value, int | float) and 1e14 <= value < 1e20:  # Micro- or nanoseconds.
            value /= 1000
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
        text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)| \(.*\)$", "", text)  # dateutil inverts "GMT+1".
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


def is_nothing(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip().lower() in _NOTHING
    return value is None or value is False or (isinstance(value, float) and math.isnan(value))


def count(value: Any) -> Any:
    """A count is whole, so "1.234" is 1234 as "1,234" is."""
    if is_nothing(value):
        return None
    if not isinstance(value, str | Decimal):
        return value
    text = re.sub(r"^\((.*)\)$|^(.*)-$", r"-\1\2", str(value).strip().lstrip("'").replace("−", "-"))
    if isinstance(value, str) and (grouped := _GROUPED.fullmatch(text)):
        text = text.replace(grouped[1], "")
    if scaled := _SCALED.fullmatch(text):
        number = Decimal(scaled[1].replace(",", ".")) * _SCALES[scaled[2].lower()]
        if number == int(number):
            return int(number)
    raise ValueError(f"expected a whole number, got {value!r:.40}")


def identifier(value: Any) -> Any:
    """Without what a spreadsheet adds to a number."""
    if isinstance(value, float):
        return str(value).removesuffix(".0") if math.isfinite(value) else None
    if value is None or isinstance(value, dict | list | bool):
        return value
    text = re.sub(r"""^="(.*)"$|^['#](?=\d+$)""", r"\1", str(value).strip())
    if re.fullmatch(r"\d[.,]\d+E\+\d+", text, re.I):
        raise ValueError(f"a spreadsheet has rounded {text}. Export that column as text")
    if _GROUPED.fullmatch(text):
        return str(count(text))
    return re.sub(r"^(\d+)[.,]0+$", r"\1", text) or None


def is_yes(value: Any) -> bool:
    return bool(value) and not is_nothing(value) and str(value).lower() not in ("no", "0", "0.0")
