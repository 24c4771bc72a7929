"""Make out the ids in JSON that does not parse, so that a deletion can reach its reject."""

import json
import re
from contextlib import suppress

from gistline.pipelines.sources.formats.adapter import Fields
from gistline.schemas.limits import MAX_PAYLOAD_BYTES

_PAIR = re.compile(r'"(\w{1,40})"\s{0,9}:\s{0,9}("[^"\\]{1,300}"|\d{1,40})')


def short_values(text: str) -> Fields:
    """The first number or short string under each key, however deep."""
    found: Fields = {}
    for name, value in _PAIR.findall(text[:MAX_PAYLOAD_BYTES]):
        with suppress(ValueError):
            found.setdefault(name, json.loads(value))
    return found
