"""`python -m gistline.training.titles.corpus DATA OUT` writes `writer.jsonl` and `checker.jsonl`.

DATA is the folder of the public issues. `public.jsonl.gz` names some of them, each with a title
that a model wrote, and perhaps that model's grades of other titles; `{}` is the reporter's.
`invented.jsonl.gz` has short reports that a model wrote, on negations, wishes and expectations.
"""

import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gistline.training.points.corpus.labels import is_held_out, read_lines
from gistline.training.spans import spelled_out
from gistline.training.titles.corpus.spoiling import spoiled

Lesson = dict[str, Any]

_HERE = Path(__file__).parent
_SPOILED_SHARE = 0.4


def labelled(data: Path) -> Iterator[Lesson]:
    labels = {(own["file"], own["id"]): own for own in read_lines(_HERE, "public")}
    for file in sorted({file for file, _ in labels}):
        for issue in read_lines(data, file):
            if own := labels.pop((file, issue["id"]), None):
                grades = {
                    issue["title"] if title == "{}" else spelled_out(title, issue["body"]): grade
                    for title, grade in own.get("grades", {}).items()
                }
                title = spelled_out(own["title"], issue["body"])
                yield issue | {"id": f"{file}/{issue['id']}", "title": title, "grades": grades}


def with_spoiled(lesson: Lesson, other: str, rng: random.Random) -> Lesson:
    """The model's title and a spoiled one come together, so that its style is no sign of truth."""
    if not lesson["title"] or rng.random() > _SPOILED_SHARE:
        return lesson
    bad, grade = rng.choice(list(spoiled(lesson["title"], other, rng)))
    return lesson | {"grades": {bad: grade, lesson["title"]: "good"} | lesson["grades"]}


def main(data: Path, out: Path) -> None:
    rng, invented = random.Random(0), list(read_lines(_HERE, "invented"))
    public = [own for own in labelled(data) if not is_held_out(own["project"])]
    titled = [own for own in public if own["title"]]
    graded = [
        with_spoiled(own, rng.choice(titled)["title"], rng) for own in public if own["grades"]
    ]
    out.mkdir(parents=True, exist_ok=True)
    for name, lessons in {"writer": titled + invented, "checker": graded + invented}.items():
        lines = (json.dumps(lesson) + "\n" for lesson in lessons)
        (out / f"{name}.jsonl").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
