"""Write a title as its project would: with the original's prefix, and with a capital."""

import re

from gistline.model_server.sentences import stop_words

_TAGS = r"(?:\[[\w /.,+#&:-]{1,40}\] ?)+(?:: ?|- )?"
_COMPONENT = r"[\w./+#-]{1,40}(?:\([\w./ -]{1,30}\))?(?:, ?[\w./+#-]{1,40}){0,3}: "
_NO_COMPONENT = r"(?!\w*(?:Error|Exception)\b|(?i:error|warning|panic|fatal|help|urgent|re|fwd):)"
_PREFIX = re.compile(rf"\s*((?:{_TAGS})?(?:{_NO_COMPONENT}{_COMPONENT})?)")
_PLAIN_WORD = re.compile(r"[^\W\d_]+(?:'[a-z]+)?(?=,? |$)")
_NO_VOWEL = re.compile("[b-df-hj-np-tv-xz]{3,}")


def prefix_of(title: str | None) -> str:
    """Its leading `[area]` tags and `component:`, with the space after them."""
    found = _PREFIX.match(f"{title or ''} ")
    return f"{found[1].strip()} " if found and found[1] else ""


def with_prefix(title: str, prefix: str) -> str:
    """A model that was refitted on the project writes a prefix of its own, which gives way."""
    own = prefix_of(title)
    is_alike = prefix and (own.startswith("["), ":" in own) == (prefix[0] == "[", ":" in prefix)
    return prefix + (title.removeprefix(own) if is_alike else title)


def capitalized(title: str, body: str) -> str:
    """Unless it opens with an identifier, or with a word that the body uses as code."""
    word = _PLAIN_WORD.match(title)
    if not word or not word[0].islower() or _NO_VOWEL.fullmatch(word[0]):
        return title
    as_code = (f"`{word[0]}`", f"`{word[0]} ", f"$ {word[0]} ", f"{word[0]}(", f"{word[0]} -")
    is_code = any(map(body.__contains__, as_code)) and word[0] not in stop_words("en")
    return title if is_code else title[0].upper() + title[1:]
