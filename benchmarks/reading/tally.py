"""Add up the readers' marks by system."""

import math
from collections import Counter
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel, ValidationError

from benchmarks.pages import table
from benchmarks.papers.findings import differences, verdict, with_interval
from benchmarks.reading.sheets import GRADES, KEY, SHEETS, Key
from gistline.schemas.errors import GistlineError

Mark = dict[str, str | int]

_NO_TITLE = "no title"
_UNTITLED: Mark = {"grade": _NO_TITLE}
_USABLE = "good or fair, %"
_POINTS = range(1, 6)


class _Line(BaseModel):
    issue: int
    marks: dict[str, Mark]


def tally(folder: Path) -> str:
    """Each system's marks, and the first one's lead. No title scores the least on each scale."""
    key = Key.model_validate_json((folder / KEY).read_bytes())
    marks = _by_system(key, folder / SHEETS)
    scales, grades = [_USABLE, *key.scales], [*reversed(GRADES), _NO_TITLE]
    totals = []
    for system, own in marks.items():
        counts = Counter(mark["grade"] for mark in own)
        means = (f"{fmean(_points(own, scale)):{_form(scale)}}" for scale in scales)
        totals.append([f"`{system}`", *(counts[grade] for grade in grades), *means])

    first, *others = marks
    by_length = sorted(range(len(key.issues)), key=lambda n: -key.issues[n].body_words)
    leads = []
    for part, issues in (("", by_length), (", long", by_length[: math.ceil(len(by_length) / 4)])):
        for other in others:
            ours, theirs = ([marks[system][n] for n in issues] for system in (first, other))
            leads.append([f"`{other}`{part}", *(_lead(ours, theirs, scale) for scale in scales)])
    return "\n".join(
        [
            table([f"Of {len(key.issues)} issues", *map(str.capitalize, grades + scales)], totals),
            table([f"`{first}` over", *map(str.capitalize, scales)], leads, words=1 + len(scales)),
        ]
    )


def _lead(ours: list[Mark], theirs: list[Mark], scale: str) -> str:
    gains = differences(_points(ours, scale), _points(theirs, scale))
    return f"{with_interval(gains, '+' + _form(scale))}: {verdict(gains)}"


def _form(scale: str) -> str:
    return ".0f" if scale == _USABLE else ".2f"


def _points(marks: list[Mark], scale: str) -> list[float]:
    if scale == _USABLE:
        return [100.0 * (mark["grade"] in ("good", "fair")) for mark in marks]
    return [float(mark.get(scale, _POINTS[0])) for mark in marks]


def _by_system(key: Key, sheets: Path) -> dict[str, list[Mark]]:
    given = _read_marks(sheets, key.scales)
    marks: dict[str, list[Mark]] = {}
    for issue, entry in enumerate(key.issues):
        for system, number in entry.numbers.items():
            mark = given.get(issue, {}).get(number) if number else _UNTITLED
            if mark is None:
                raise GistlineError(f"No file in {sheets} marks title {number} of issue {issue}.")
            marks.setdefault(system, []).append(mark)
    return marks


def _read_marks(sheets: Path, scales: list[str]) -> dict[int, dict[str, Mark]]:
    def is_whole(mark: Mark) -> bool:
        return mark.get("grade") in GRADES and all(mark.get(name) in _POINTS for name in scales)

    given = {}
    for file in sorted(sheets.glob("marks-*.jsonl")):
        for place, text in enumerate(file.read_bytes().splitlines(), 1):
            try:
                line = _Line.model_validate_json(text)
            except ValidationError as error:
                if not text.strip():
                    continue
                raise GistlineError(f"{file}:{place}: {error.errors()[0]['msg']}.") from None
            if not all(map(is_whole, line.marks.values())):
                needs = "".join(f", {name} from 1 to 5" for name in scales)
                raise GistlineError(f"{file}:{place}: each mark needs a known grade{needs}.")
            given[line.issue] = line.marks
    return given
