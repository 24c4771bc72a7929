"""Name the thread of a file that has no thread column, so that no two files share one by chance."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from gistline.schemas.limits import MAX_ID_LENGTH

Comments = Mapping[str, str]
"""Each comment's text, by its id."""


def _nothing_stored(_: str) -> Comments | None:
    return None


@dataclass
class ThreadNames:
    """A file keeps its thread for good. So does a copy or a newer export of it at another path."""

    known: dict[str, str] = field(default_factory=dict)
    """Each file's thread, by the file's path."""
    stored: Callable[[str], Comments | None] = _nothing_stored
    """The comments that the output folder has under a name, or None if it has no such thread."""

    def __post_init__(self) -> None:
        self._taken = set(self.known.values())
        self._given: set[str] = set()

    def of(self, file: str, first_comments: Callable[[], Comments]) -> str:
        if file not in self.known:
            free = (name for name in _names(file) if self._may_have(name, first_comments))
            self.known[file] = next(free, file[-MAX_ID_LENGTH:])
        self._given.add(self.known[file])
        return self.known[file]

    def _may_have(self, name: str, first_comments: Callable[[], Comments]) -> bool:
        if name in self._given:
            return False
        if (stored := self.stored(name)) is None:
            return name not in self._taken
        agree = [stored[key] == text for key, text in first_comments().items() if key in stored]
        # A folder of format 1 does not say which file a thread came from.
        return 2 * sum(agree) > len(agree) if agree else name not in self._taken


def _names(file: str) -> Iterator[str]:
    """The file's name up to its first dot, and then more and more of its path."""
    parts = re.split("[/!]", file)
    yield parts[-1].split(".")[0]
    yield from ("/".join(parts[-length:])[-MAX_ID_LENGTH:] for length in range(2, len(parts) + 1))
