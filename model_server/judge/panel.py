"""A judge at work on one request."""

from collections.abc import Iterable
from dataclasses import dataclass

from gistline.model_server.judge.network import Judge
from gistline.model_server.judge.questions import Case, Verdict
from gistline.model_server.remembering import TimeSlice


@dataclass(frozen=True)
class Panel:
    judge: Judge
    headline: str
    time_slice: TimeSlice

    def alone(self, texts: Iterable[str]) -> list[Verdict]:
        return self.against((text, "") for text in texts)

    def against(self, pairs: Iterable[tuple[str, str]]) -> list[Verdict]:
        """Each pair is a text and a claim."""
        return self.judge.verdicts([Case(self.headline, *pair) for pair in pairs], self.time_slice)
