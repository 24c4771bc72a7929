"""Take secrets and personal details out of what a title is made from."""

import re
from collections.abc import Iterator
from functools import cache

from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
from detect_secrets.plugins.base import RegexBasedDetector
from detect_secrets.plugins.high_entropy_strings import Base64HighEntropyString
from phonenumbers import Leniency, PhoneNumberMatcher

_NOT_SECRET = ("Public IP (ipv4)", "Private Key")  # The second finds only a key's first line.
_RANDOM = Base64HighEntropyString(limit=4.5)  # No hash reaches that, with its 16 digits.
_LONG_WORD = re.compile(r"[A-Za-z0-9+/_=-]{24,}")
_NAMELIKE = re.compile(r"[a-z]{4,}|(?<![A-Z])[A-Z]{4,}_")
_USER_OF_URL = re.compile(r"(?<=://)[^\s/]{1,300}@")
_E_MAIL = re.compile(
    r"(?:mailto:)?(?<![\w.%+/@-])(?!git@)\w[\w.%+'-]{0,63}(?:[@＠]| ?[(\[]at[)\]] ?)"
    r"(?!\dx\.)[\w-]{1,63}(?:(?:\.| ?[(\[]dot[)\]] ?)[\w-]{1,63}){0,5}?"
    r"(?:\.| ?[(\[]dot[)\]] ?)[A-Za-z]{2,24}(?![A-Za-z0-9(-]|\.[A-Za-z0-9])",
    re.A,
)
# detect-secrets knows these only in the syntax of code, with quotation marks.
_NAME = (
    r"(?:pass(?:word|wd|wort|phrase|code)|pwd|(?<![a-z])(?:pass|pw|pin|otp)|secret|token"
    r"|credentials?|(?:api|access|auth|secret|private|licen[cs]e|account|ssh|app)[ _-]?key"
    r"|bearer|authorization:? basic|session_?id|cookie|contraseña|senha|mot de passe|kennwort"
    r"|пароль|密码|密钥|비밀번호|パスワード)"
)
_NAMED = re.compile(
    rf"(?P<name>(?P<flag>--[\w-]{{0,30}}?)?{_NAME})[\"']?"
    r"(?: ?(?P<sign>=>|:=|[=:：]) ?(?![=:])| (?:(?:is|was|to|of|as|ist|es|est):? )?"
    rf"(?![\w-]{{0,30}}{_NAME}[ =:]))"  # The next word may be the secret's real name.
    r"""(?P<value>"[^"]{1,200}"|'[^']{1,200}'|[^\s"'，。]{0,200}[^\s"'.,;:?)，。])""",
    re.I,
)
_LOGIN = re.compile(r"(?<!\S)(?:-u|--user)[ =][\w.@-]{1,64}:(?P<value>\S+)|(?<= -p)(?=\S*\d)\S{6,}")
_HARMLESS = re.compile(  # A version or a code, a variable, a mask, a call, a path, no value.
    r"v?\d{1,3}(?:\.\d+)*[a-z-]{0,6}|[$%<{\[(].*|[*x.]+|[A-Z]+(?:_[A-Z]+)+|[\w.]+\(.*|[~.]{0,2}/.*"
    r"|(?i:none|null|nil|true|false|undefined|empty|self\..*)"
)
_UNLIKE_A_WORD = re.compile(r"\d|[!#$%&*+@^~]")
_DIGITS = re.compile(r"\d(?:[ ().-]{0,2}\d){7}")
_PHONE_WORD = re.compile(
    r"(?:\b(?:(?:tele)?phone|mobile|tel|call (?:me|us)|sms|whatsapp|dial)"
    r"|teléfono|电话|手机).{0,40}$",
    re.I,
)
_PLAINLY_A_PHONE = re.compile(r"\+.*|\(?\d{3}\)?[ -]\d{3}-\d{4}")
_VERSION_OR_DATE = re.compile(r"\.|\b(?:19|20)\d\d[-/]|[-/](?:19|20)\d\d\b")
_REGIONS = ("US", "DE")  # A German number can have any length, so this finds other nations' too.
_SPREAD_LENGTH = 6  # A shorter value could stand elsewhere as an ordinary word.


def without_private(texts: list[str]) -> list[str]:
    """Parts of one body. What is a secret in one of them is also taken out of the others."""
    texts = [_USER_OF_URL.sub("", text) for text in texts]
    whole = " ".join(dict.fromkeys(texts))
    stand_ins = dict.fromkeys(_secrets(whole), "")
    stand_ins |= dict.fromkeys(_E_MAIL.findall(whole), "[e-mail address]")
    stand_ins |= dict.fromkeys(_phone_numbers(whole), "[phone number]")
    cleaned = []
    for text in texts:
        own = _NAMED.sub(lambda found: found["name"] if _is_secret(found) else found[0], text)
        for private in sorted(stand_ins, key=len, reverse=True):
            own = own.replace(private, stand_ins[private])
        cleaned.append(text if own == text else " ".join(own.split()))
    return cleaned


def _secrets(text: str) -> Iterator[str]:
    for found in _NAMED.finditer(text):
        value = found["value"].strip("\"'")
        if _is_secret(found) and len(value) >= _SPREAD_LENGTH and not value.isalpha():
            yield value
    yield from (found["value"] or found[0] for found in _LOGIN.finditer(text))
    for word in _LONG_WORD.findall(text):
        is_random = _RANDOM.calculate_shannon_entropy(word) > _RANDOM.entropy_limit
        if is_random and sum(map(len, _NAMELIKE.findall(word))) < len(word) / 3:
            yield word
    for word in {word for word in text.split() if len(word) >= 12 and _UNLIKE_A_WORD.search(word)}:
        for pattern in _vendors_patterns():
            yield from (found[0].strip('=:"') for found in pattern.finditer(word))


def _is_secret(found: re.Match[str]) -> bool:
    """After `=` or a flag, anything is. In a sentence it must be quoted or unlike a word."""
    value = found["value"].strip("\"'")
    if _HARMLESS.fullmatch(value) or value.startswith("-"):
        return False
    is_password = "pass" in found["name"].lower()
    if found["sign"] == "=" or (is_password and (found["flag"] or value != found["value"])):
        return True
    return len(value) >= 4 and bool(_UNLIKE_A_WORD.search(value))


@cache
def _vendors_patterns() -> list[re.Pattern[str]]:
    detectors: dict[str, type] = get_mapping_from_secret_type_to_class()
    return [
        pattern
        for name, detector in detectors.items()
        if issubclass(detector, RegexBasedDetector) and name not in _NOT_SECRET
        for pattern in detector().denylist
    ]


def _phone_numbers(text: str) -> Iterator[str]:
    """Bare digits are more often an id, so they count only after a word for a phone."""
    for region in _REGIONS if _DIGITS.search(text) else ():
        for found in PhoneNumberMatcher(text, region, Leniency.POSSIBLE, max_tries=20):
            number, before = found.raw_string, text[max(0, found.start - 60) : found.start]
            is_named = _PHONE_WORD.search(before) and not _VERSION_OR_DATE.search(number)
            is_apart = not re.search(r"[A-Za-z0-9_.-]$", before) and _DIGITS.search(number)
            if is_apart and (is_named or _PLAINLY_A_PHONE.fullmatch(number)):
                yield number
