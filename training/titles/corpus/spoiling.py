"""Make a bad title from a good one, in the ways that a writer goes wrong."""

import random
import re
from collections.abc import Iterator

_OPPOSITES = [
    *(("does not", "does"), ("do not", "do"), ("is not", "is"), ("are not", "are")),
    *(("cannot", "can"), ("should not", "should"), ("without", "with"), ("fails", "works")),
    *(("before", "after"), ("enabled", "disabled"), ("Do not", "Always"), ("Remove", "Add")),
]
_JOINT = re.compile(r"(.+?) (instead of|than) (.+)")
_NAME = re.compile(r"(?<!\S)(?:[A-Za-z]{1,40}(?:[._][A-Za-z]\w+|[a-z][A-Z]\w+))(?!\S)")
_LEADS_ON = {"when", "with", "after", "in", "for", "of", "on", "to", "if", "from"}
_EMPTY = (
    *("Bug", "Error", "Problem", "Help", "Question", "Issue", "Crash", "Feature request"),
    *("Not working", "It does not work", "Please help", "Need some advice", "Strange behaviour"),
    *("Something is wrong", "Error when running", "Is this a bug?", "A small suggestion", "test"),
    *(
        "Problem after the update",
        "Getting an error",
        "Bug report",
        "Can anyone help me with this?",
    ),
)


def spoiled(title: str, other: str, rng: random.Random) -> Iterator[tuple[str, str]]:
    """Titles with their grades. `other` is the title of another issue."""
    for negative, positive in _OPPOSITES:
        for old, new in ((negative, positive), (positive, negative)):
            flipped = re.sub(rf"\b{old}\b(?! not)", new, title, count=1)
            if flipped != title and old != "with":  # Most uses of it have no opposite.
                yield flipped, "false"
                break
    if (joined := _JOINT.fullmatch(title)) and len(words := joined[1].split()) > 2:
        yield " ".join([*words[:-1], joined[3], joined[2], words[-1]]), "false"
    if (own := _NAME.search(title)) and (foreign := _NAME.search(other)) and foreign[0] != own[0]:
        yield title.replace(own[0], foreign[0]), "false"
    words = title.split()
    if places := [n for n, word in enumerate(words[3:-2], 3) if word in _LEADS_ON]:
        yield " ".join(words[: rng.choice(places) + 1]), "garbled"
    yield rng.choice([(rng.choice(_EMPTY), "vague"), (other, "false")])
