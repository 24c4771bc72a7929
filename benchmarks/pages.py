"""Put a benchmark's tables and charts into the docs."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

OURS, THEIRS = "#2563a8", "#9aa3ad"

_MARKED = re.compile(r"(<!-- [^\n]* writes from here -->\n).*?(<!-- to here -->)", re.S)


def put_between_marks(page: Path, markdown: str) -> None:
    text, found = _MARKED.subn(lambda marks: f"{marks[1]}{markdown}\n{marks[2]}", page.read_text())
    if not found:
        raise OSError(
            f"{page} lacks the marks '<!-- NAME writes from here -->' and '<!-- to here -->'."
        )
    page.write_text(text)


def table(head: Sequence[str], rows: Iterable[Sequence[object]], *, words: int = 1) -> str:
    """The first columns hold `words`, and the others figures."""
    rule = "|" + "---|" * words + "--:|" * (len(head) - words)
    first, *others = (f"| {' | '.join(map(str, row))} |" for row in (head, *rows))
    return "\n".join([first, rule, *others, ""])


def save_chart(figure: Figure, file: Path) -> None:
    """The same figures give the same file."""
    with plt.rc_context({"svg.fonttype": "none", "svg.hashsalt": file.name}):
        figure.savefig(file, metadata={"Date": None, "Creator": None})
    plt.close(figure)
