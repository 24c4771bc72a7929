"""Write the comparisons into the docs: a table each, and one chart."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

from benchmarks.compare.results import Comparison
from benchmarks.pages import OURS, THEIRS, put_between_marks, save_chart
from gistline.model_server.hardware import cores

_CHART = "bench.svg"


def as_markdown(comparisons: list[Comparison]) -> str:
    machine = Path("/proc/cpuinfo").read_text()
    name = re.findall(r"model name\s*: (.*)", machine) or ["an unnamed processor"]
    lines = [f"On {cores()} cores of {name[0]}, with{'out' * ('vnni' not in machine)} VNNI.", ""]
    for comparison in comparisons:
        scored = any(entrant.quality for entrant in comparison.entrants)
        head = f"| {comparison.title} | Median, {comparison.unit} | Range | Runs | Peak MiB |"
        lines += [head + " ROUGE-1 |" * scored, "|---|" + "--:|" * (4 + scored)]
        for e in comparison.entrants:
            spread = f"{_shown(min(e.values))} to {_shown(max(e.values))}"
            cells = [e.name, _shown(e.median), spread, str(len(e.values)), f"{e.mebibytes:,.0f}"]
            lines.append(f"| {' | '.join(cells + [e.quality] * scored)} |")
        lines += ["", *(f"- {note}" for note in comparison.notes), *[""] * bool(comparison.notes)]
    return "\n".join(lines)


def write_page(comparisons: list[Comparison], page: Path) -> None:
    _draw([c for c in comparisons if c.unit.endswith("/s")], page.with_name(_CHART))
    put_between_marks(page, f"![Rates beside the peers']({_CHART})\n\n{as_markdown(comparisons)}")


def _draw(comparisons: list[Comparison], file: Path) -> None:
    heights = [len(comparison.entrants) + 1 for comparison in comparisons]
    figure, panels = plt.subplots(
        len(comparisons), figsize=(8, 0.45 * sum(heights)), height_ratios=heights, layout="tight"
    )
    for panel, comparison in zip(panels, comparisons, strict=True):
        entrants = comparison.entrants[::-1]
        bars = panel.barh(
            [e.name.replace("`", "") for e in entrants],
            [e.median for e in entrants],
            xerr=[[abs(end(e.values) - e.median) for e in entrants] for end in (min, max)],
            color=[OURS if e.is_ours else THEIRS for e in entrants],
        )
        panel.bar_label(bars, [_shown(e.median) for e in entrants], padding=4)
        panel.set_title(f"{comparison.title}, {comparison.unit}", loc="left")
        panel.margins(x=0.15)
        panel.spines[["top", "right"]].set_visible(False)
    save_chart(figure, file)


def _shown(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.2f}"
