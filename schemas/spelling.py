"""Read counts and flags as people, databases and spreadsheets write them."""

import math
import re
from decimal import Decimal
from typing import Any

GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}([,.' \u00a0\u202f’])(?:\d{2,3}\1){0,9}\d{3}(?:(?!\1)[.,]0+)?"
)
"""A whole number with a mark between its thousands."""

_NOTHING = {"", "-", "--", "n/a", "na", "nan", "nat", "null", "none", "false", "\\n"}
_SCALED = re.compile(r"([+-]?\d{1,18}(?:[.,]\d{1,18})?(?:e\+?\d\d?)?)\s?([^\W\d_]{0,8})\.?", re.I)
_SCALES = {
    "": 1,
    **dict.fromkeys(("k", "mil", "tsd", "tys", "tis", "rb", "тыс", "천", "千"), 10**3),
    **dict.fromkeys(("만", "万", "萬"), 10**4),
    **dict.fromkeys(("m", "mi", "mill", "mio", "mln", "jt", "млн"), 10**6),
    "b": 10**9,
}
# A spreadsheet writes TRUE and FALSE in its user's language, Access -1, and MySQL a single bit.
_YES = "true t yes y on 1 -1 \x01 wahr vrai verdadero verdadeiro vero waar sant prawda pravda "
_YES += "истина ja oui sí sì si sim"
_NO = "false f no n off 0 \x00 falsch faux falso onwaar falskt fałsz nepravda "
_NO += "ложь nein nee nej non não"
_FLAGS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)


def is_nothing(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip().lower() in _NOTHING
    return value is None or value is False or (isinstance(value, float) and math.isnan(value))


def count(value: Any) -> Any:
    """A count is whole, so "1.234" is 1234 as "1,234" is. What is no text stays as it is."""
    if is_nothing(value):
        return None
    if not isinstance(value, str | Decimal):
        return value
    text = re.sub(r"^\((.*)\)$|^(.*)-$", r"-\1\2", str(value).strip().lstrip("'").replace("−", "-"))
    if isinstance(value, str) and (grouped := GROUPED.fullmatch(text)):
        text = text.replace(grouped[1], "")
    if (scaled := _SCALED.fullmatch(text)) and (scale := _SCALES.get(scaled[2].lower())):
        number = Decimal(scaled[1].replace(",", ".")) * scale
        if number == int(number):
            return int(number)
    raise expected("a whole number", value)


def flag(value: Any) -> bool | None:
    """None for an empty cell. Nothing is guessed, since a flag may delete for good."""
    if isinstance(value, bool):
        return value
    text = value.decode(errors="replace") if isinstance(value, bytes) else value
    if isinstance(text, str | int | float | Decimal):
        word = str(text).strip().lower().removesuffix(".0")
        if word in _FLAGS:
            return _FLAGS[word]
    if is_nothing(text):
        return None
    raise expected("true or false", value)


def expected(what: str, value: object) -> ValueError:
    kinds = {dict: "an object", list: "a list", bool: "a boolean", type(None): "null"}
    return ValueError(f"expected {what}, got {kinds.get(type(value)) or repr(value)[:40]}")
