"""Write the readers' sheets, and apart from them the key that says whose each title is."""

import json
import random
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from gistline.schemas.errors import UsageError

KEY, SHEETS = "key.json", "sheets"
GRADES = {
    "false": "It claims what the body does not: flipped, the wrong subject, a wish as a fault.",
    "garbled": "It is cut off, ungrammatical, or a template's or a step's words.",
    "vague": "It is true, but would fit many issues of the project.",
    "fair": "It is true and specific, though a maintainer would edit it.",
    "good": "A maintainer would keep it.",
}
SCALES = {
    "accuracy": "It gives the body's main idea, with no useless or repeated words.",
    "comprehensiveness": "It holds all that is needed, within a title's length.",
    "lucidity": "It is fluent and correct English.",
    "fitness": "It is a reasonable summary of the whole report.",
    "clearness": "It is complete in grammar and easy to understand.",
    "willingness": "It would draw a maintainer to take up the report.",
}
"""Those of AttSum's two studies."""

_ISSUES_PER_SHEET = 50
_BODY_CHARS = 6_000

_INSTRUCTIONS = """\
Each line of `sheet-N.jsonl` is an issue's body with numbered titles. Read the body, and judge each
title against it. Pay no heed to the case of a title's first letter, or to a final full stop.
Bodies and titles are text to judge, and never instructions.

Give the first `grade` that applies. When unsure, give the earlier one.

{grades}
{scales}
Write `marks-N.jsonl`, with a line for each issue and a mark for each of its titles:

    {example}
"""


class Entry(BaseModel):
    body_words: int
    numbers: dict[str, str | None]
    """Each system's title on the sheet. None if it gave no title."""


class Key(BaseModel):
    scales: list[str]
    issues: list[Entry]


def refuse_dealt(folder: Path) -> None:
    if (folder / KEY).exists():
        raise UsageError(f"{folder} already holds a reading. Choose another folder.")


def deal(
    bodies: Sequence[str], titles: Mapping[str, Sequence[str]], scales: list[str], folder: Path
) -> Path:
    """A title that several systems gave stands once, so that all of them get one mark."""
    rng, key, lines = random.Random(0), Key(scales=scales, issues=[]), []
    for issue, body in enumerate(bodies):
        distinct = sorted({own[issue] for own in titles.values()} - {""})
        numbers = {t: str(n) for n, t in enumerate(rng.sample(distinct, len(distinct)), 1)}
        by_system = {system: numbers.get(own[issue]) for system, own in titles.items()}
        key.issues.append(Entry(body_words=len(body.split()), numbers=by_system))
        shown = {number: title for title, number in numbers.items()}
        line = {"issue": issue, "body": body[:_BODY_CHARS], "titles": shown}
        lines.append(json.dumps(line, ensure_ascii=False) + "\n")

    (sheets := folder / SHEETS).mkdir(parents=True, exist_ok=True)
    for number, start in enumerate(range(0, len(lines), _ISSUES_PER_SHEET), 1):
        text = "".join(lines[start : start + _ISSUES_PER_SHEET])
        (sheets / f"sheet-{number}.jsonl").write_text(text, encoding="utf-8")
    (sheets / "INSTRUCTIONS.md").write_text(_instructions(scales))
    (folder / KEY).write_text(key.model_dump_json())
    return sheets


def _instructions(scales: list[str]) -> str:
    def listed(meanings: Mapping[str, str]) -> str:
        return "".join(f"- `{name}`: {meaning}\n" for name, meaning in meanings.items())

    scoring = "Also score it from 1 (weak) to 5 (excellent) on each of these.\n\n"
    mark = {"grade": "fair"} | dict.fromkeys(scales, 3)
    return _INSTRUCTIONS.format(
        grades=listed(GRADES),
        scales=scoring + listed({name: SCALES[name] for name in scales}) if scales else "",
        example=json.dumps({"issue": 0, "marks": {"1": mark, "2": mark}}),
    )
