"""Read a file as text, through a window that moves along it."""

import io
import re

from gistline.pipelines.sources.containers.decoding import Decoder
from gistline.pipelines.sources.containers.item import UnreadableError
from gistline.pipelines.sources.containers.unpacking import Member
from gistline.schemas.errors import BadRecordError
from gistline.schemas.limits import MAX_PAYLOAD_BYTES, MAX_RECORD_BYTES

_CHUNK_BYTES = 64 * 1024
_OVERLAP = 2_048  # The longest match that `Window.skip_to` must find across two chunks.


def undecodable() -> BadRecordError:
    return BadRecordError(
        "invalid UTF-8: save the file as UTF-8, or name its encoding with --encoding",
        "invalid UTF-8",
    )


class Window:
    """`text[at:]` is what has been read from the file and not yet taken. Lines end in LF."""

    def __init__(self, member: Member, encoding: str | None) -> None:
        self._decoder = io.IncrementalNewlineDecoder(Decoder(member.name, encoding), translate=True)
        self._member = member
        self._error: UnreadableError | None = None
        self._has_ended = False
        self.text, self.at, self.line = "", 0, 1
        while len(self.text) < len(member.head) // 2 and self.grow():
            pass

    def grow(self) -> bool:
        """Read as much again as is waiting. False at the file's end or at a record's limit."""
        waiting, chunks, size = len(self.text) - self.at, [], 0
        wanted = min(max(waiting, _CHUNK_BYTES), MAX_RECORD_BYTES + 1 - waiting)
        while size < wanted and not self._has_ended:
            try:
                data = self._member.read(_CHUNK_BYTES) or b""
            except UnreadableError as error:
                self._error, data = error, b""
            self._has_ended = not data
            chunks.append(self._decoder.decode(data, final=self._has_ended))
            size += len(chunks[-1])
        if size:
            self.text, self.at = "".join([self.text[self.at :], *chunks]), 0
        return size > 0

    def drop_taken(self) -> None:
        """Each error of the JSON decoder counts the lines in all the text before it."""
        if self.at > 4 * _CHUNK_BYTES:
            self.text, self.at = self.text[self.at :], 0

    def is_full(self) -> bool:
        return len(self.text) - self.at > MAX_RECORD_BYTES

    def raise_damage(self) -> None:
        """Call this at the end of the text, which may have been cut short."""
        if self._error:
            raise self._error

    def take(self, end: int) -> str:
        taken, self.at = self.text[self.at : end], end
        self.line += taken.count("\n")
        return taken

    def skip_to(self, pattern: re.Pattern[str]) -> tuple[str, re.Match[str] | None]:
        """Move to the next match or to the end. Returns the start of what was passed."""
        passed = ""
        while not (match := pattern.search(self.text, self.at)):
            passed += self.take(max(self.at, len(self.text) - _OVERLAP))[:MAX_PAYLOAD_BYTES]
            passed = passed[:MAX_PAYLOAD_BYTES]
            if not self.grow():
                break
        passed += self.take(match.start() if match else len(self.text))
        return passed[:MAX_PAYLOAD_BYTES], match

    def next_line(self) -> str:
        """With its LF. Empty at the end. A line over the limit comes in pieces."""
        while (end := self.text.find("\n", self.at)) < 0:
            if not self.grow():
                if not self.is_full():
                    self.raise_damage()
                return self.take(len(self.text))
        return self.take(end + 1)
