"""Turn a file's bytes into text, in the encoding that `--encoding` or else chardet names."""

import codecs
import logging
import re

import chardet

log = logging.getLogger(__name__)

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_WINDOWS = [*(f"cp125{n}" for n in range(8)), "cp932", "cp949", "gb18030", "big5hkscs"]
# Files in Windows-1252 must keep their rows, and a few accents can look slightly more like another.
_WEIGHTS = {"cp1252": 1.5}
_NOT_UTF8 = re.compile("[\udc80-\udcff]+")
_IN_NO_WESTERN_TEXT = re.compile(
    "[\udcfe\udcff\udc81\udc8d\udc8f\udc90\udc9d]|\udced[\udca0-\udcbf]."
)


class Decoder(codecs.IncrementalDecoder):
    """It decides at the first block that is not plain ASCII. Bytes that do not fit are escaped."""

    def __init__(self, name: str, encoding: str | None) -> None:
        self._name = name
        self._decoder = _decoder(encoding) if encoding else None

    def decode(self, block: bytes, final: bool = False) -> str:  # type: ignore[override]
        if not self._decoder:
            if block.isascii() and b"\0" not in block:
                return block.decode()
            self._decoder = _decoder(self._detect(block))
        return self._decoder.decode(block, final)

    def _detect(self, block: bytes) -> str:
        guesses = chardet.detect_all(
            block, ignore_threshold=True, include_encodings=_UNICODE + _WINDOWS, compat_names=False
        )
        best = max(
            guesses, key=lambda own: own["confidence"] * _WEIGHTS.get(own["encoding"] or "", 1)
        )
        if (encoding := best["encoding"] or "utf-8") in _UNICODE:
            return encoding
        if _is_damaged_utf8(block):
            return "utf-8"
        log.warning(
            "%s is not UTF-8, and is read as %s. If that is wrong, give --encoding.",
            self._name,
            encoding,
        )
        return encoding


def _is_damaged_utf8(block: bytes) -> bool:
    """To a detector one bad byte rules UTF-8 out, but that byte must cost only its record."""
    text = block.decode(errors="surrogateescape")
    letters = [run for run in _NOT_UTF8.findall(text) if not _IN_NO_WESTERN_TEXT.search(run)]
    sound = _NOT_UTF8.sub("", text)
    return len("".join(letters)) <= len(sound.encode()) - len(sound.encode("ascii", "ignore"))


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    name = codecs.lookup(encoding).name
    errors = "replace" if name.startswith(("utf-16", "utf-32")) else "surrogateescape"
    return codecs.getincrementaldecoder("utf-8-sig" if name == "utf-8" else name)(errors)
