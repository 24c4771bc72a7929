"""Read files of any known format as records of our events."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

from gistline.pipelines.core.fold import thread_of
from gistline.pipelines.core.parsing import Chunk, parse_chunk
from gistline.pipelines.core.record import Kind, Record
from gistline.pipelines.settings import Hints
from gistline.pipelines.sources.containers.choice import items_of
from gistline.pipelines.sources.containers.item import Item
from gistline.pipelines.sources.containers.unpacking import Member, Meter, members
from gistline.pipelines.sources.formats.bugzilla import BugJoiner
from gistline.pipelines.sources.formats.calendar import AmbiguousDateError
from gistline.pipelines.sources.formats.columns import WrongFileError
from gistline.pipelines.sources.formats.converting import Converter, joined_bugs
from gistline.pipelines.sources.formats.finishing import Finisher
from gistline.pipelines.sources.formats.registry import XML_ROOTS
from gistline.pipelines.sources.formats.vocabulary import Columns
from gistline.pipelines.sources.locations import InputFile, find_files
from gistline.pipelines.sources.thread_names import Comments, ThreadNames
from gistline.schemas.errors import BadRecordError, GistlineError
from gistline.schemas.mapping import FieldMapping

log = logging.getLogger(__name__)

_ITEMS_SEARCHED_FOR_DATES = 10_000
_REFUSALS_SHOWN = 20
_HEAD_ITEMS, _HEAD_CHARACTERS = 200, 1_000_000

Files = Sequence[InputFile | Path]


def read_records(files: Files, kind: Kind) -> Iterator[Record]:
    return iter(Reader(files, kind))


def file_names(files: Files) -> list[str]:
    """Without their folders, for a model's manifest."""
    return [(file if isinstance(file, Path) else Path(file.path)).name for file in files]


class Reader:
    """What is damaged or unusable becomes a record that says so, and the rest is still read.

    If no file is usable at all, the reading ends in an error that says why.
    """

    def __init__(self, files: Files, kind: Kind, names: ThreadNames | None = None) -> None:
        self._files = [
            f
            for given in files
            for f in (find_files([given]) if isinstance(given, Path) else [given])
        ]
        self._kind = kind
        self._names = names or ThreadNames()
        self._meters: list[Meter] = []
        self._size = sum(file.size or 0 for file in self._files)
        self._told: set[str] | None = set()
        self._refusals: dict[str, str] = {}
        self._is_usable = False

    def share_read(self) -> float | None:
        """Of the input's bytes. None if their number is unknown."""
        return min(1.0, sum(m.read for m in self._meters) / self._size) if self._size else None

    def apart(self, joiner: BugJoiner) -> Iterator[Record]:
        """As one of several readers. Half a bug is left in `joiner`, and no file is an error."""
        for file, member in self._members():
            with _reading(file):
                yield from self._of_member(file, member, joiner)

    def name_threads(self) -> None:
        """Do no more than that, for readers that cannot ask the output folder themselves."""
        self._told = None
        with closing(BugJoiner()) as joiner:
            for file, member in self._members():
                with _reading(file):
                    deque(islice(self._of_member(file, member, joiner), _HEAD_ITEMS), maxlen=0)

    def _members(self) -> Iterator[tuple[InputFile, Member]]:
        for file in self._files:
            self._meters.append(meter := Meter(size=file.size))
            with _reading(file), file.open() as content:
                yield from ((file, member) for member in members(file.name, content, meter))
            meter.read = file.size or 0

    def __iter__(self) -> Iterator[Record]:
        for position, record in enumerate(self._records()):
            yield record._replace(position=position)
        refusals = [f"{origin}: {reason}." for origin, reason in self._refusals.items()]
        if refusals and not self._is_usable:
            raise GistlineError(" ".join(refusals[:_REFUSALS_SHOWN]))
        for refusal in refusals[:_REFUSALS_SHOWN]:
            log.warning("%s", refusal)

    def _records(self) -> Iterator[Record]:
        with closing(BugJoiner()) as joiner:
            yield from self.apart(joiner)
            for record in joined_bugs(joiner):
                self._judge(record.origin.rpartition(":")[0], record, Item(""))
                yield record

    def _of_member(self, file: InputFile, member: Member, joiner: BugJoiner) -> Iterator[Record]:
        kind, mapping = self._kind, FieldMapping(file.hints.mapping)

        def name_thread() -> str:
            return self._names.of(member.name, cache(lambda: _comments_in(head, file.hints)))

        finisher = Finisher(member.name, file.hints, self._told, name_thread)
        converter = Converter(kind, mapping, finisher, joiner)
        items = items_of(
            member, Columns(kind, mapping, finisher.note), XML_ROOTS[kind], file.hints.encoding
        )
        ahead = deque(head := _head_of(items))
        converter.learn_from(head)
        if not ahead and self._told is not None:
            log.warning("%s holds no records.", member.name)
        while item := ahead.popleft() if ahead else next(items, None):
            origin = member.name + item.place
            try:
                records = list(converter.records(origin, item))
            except AmbiguousDateError as date:
                ahead.appendleft(item)
                if not any(finisher.calendar.learn_from(own.value) for own in ahead):
                    for later in islice(items, _ITEMS_SEARCHED_FOR_DATES):
                        ahead.append(later)
                        if finisher.calendar.learn_from(later.value):
                            break
                if finisher.calendar.day_first is not None:
                    continue
                reason = (
                    f"the date {date} could be day first or month first, so the file is unread "
                    "from here on. Give --dates day-first or --dates month-first"
                )
                self._refusals[origin] = reason
                yield Record(kind, origin, b"", 0, damage=BadRecordError(reason, "invalid file"))
                return
            for record in records:
                self._judge(member.name, record, item)
                yield record

    def _judge(self, name: str, record: Record, item: Item) -> None:
        """Keep what concerns a whole file, to tell of it at the end."""
        if record.damage and item.damage and item.text is None:
            self._refusals[record.origin] = str(record.damage)
        elif isinstance(record.damage, WrongFileError):
            self._refusals.setdefault(name, str(record.damage))
            self._is_usable |= item.form == "line" and record.origin == name + item.place
        else:
            self._is_usable = True


@contextmanager
def _reading(file: InputFile) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GistlineError(f"Cannot read {file.name}: {error.strerror or error}.") from None


def _head_of(items: Iterator[Item]) -> list[Item]:
    head, size = [], 0
    for item in islice(items, _HEAD_ITEMS):
        head.append(item)
        if (size := size + len(item.text or "")) > _HEAD_CHARACTERS:
            break
    return head


def _comments_in(items: list[Item], hints: Hints) -> Comments:
    """Those that name no thread."""
    finisher = Finisher("", replace(hints, dates=hints.dates or "day-first"), None, lambda: "file")
    with closing(BugJoiner()) as joiner:
        converter = Converter("threads", FieldMapping(hints.mapping), finisher, joiner)
        converter.learn_from(items)
        records = [record for item in items for record in converter.records("", item)]
    facts = parse_chunk(Chunk(0, records)).threads.get("file", {})
    return {comment.id: comment.text for comment in thread_of(facts).comments}
