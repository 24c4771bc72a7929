"""What a comparison measured."""

from dataclasses import dataclass, field
from statistics import median


@dataclass
class Entrant:
    name: str
    is_ours: bool
    values: list[float] = field(default_factory=list)
    mebibytes: float = 0.0
    quality: str = ""

    def add(self, value: float, mebibytes: float) -> None:
        self.values.append(value)
        self.mebibytes = max(self.mebibytes, mebibytes)
        print(f"{self.name}: {value:,.2f}, {mebibytes:,.0f} MiB", flush=True)

    @property
    def median(self) -> float:
        return median(self.values)


@dataclass
class Comparison:
    title: str
    unit: str
    entrants: list[Entrant]
    notes: list[str] = field(default_factory=list)


def ratio(first: Entrant, second: Entrant) -> str:
    """Of the medians, and the range of the rounds' own ratios."""
    each = [a / b for a, b in zip(first.values, second.values, strict=True)]
    return f"**{first.median / second.median:.2f}** ({min(each):.2f} to {max(each):.2f})"
