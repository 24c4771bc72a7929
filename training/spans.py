"""Labels hold no text of the public sets: `{12:40}` stands for those characters of the source."""

import re

_SPAN = re.compile(r"\{(\d+):(\d+)\}")


def spelled_out(label: str, source: str) -> str:
    return _SPAN.sub(lambda span: source[int(span[1]) : int(span[2])], label)
