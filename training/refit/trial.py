"""Put the same examples to the live model and the candidate, through the engine that serves."""

import logging
import time
from dataclasses import dataclass, field

from gistline.model_server.engines import Engine
from gistline.training.refit.examples import Course, Example, Judged

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_MESSAGES = 30


@dataclass
class Showing:
    """How one model did."""

    held_out: list[Judged] = field(default_factory=list)
    regression: list[Judged] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    """Of each turn."""
    regression_loss: float = 0.0


def try_both(
    course: Course, engines: list[Engine], held_out: list[Example], regression: list[Example]
) -> list[Showing]:
    """They take turns, so that other load on the machine slows both alike."""
    showings = [Showing() for _ in engines]
    examples, size, told_at = held_out + regression, course.requests_per_turn, time.monotonic()
    judged: list[list[Judged]] = [[] for _ in engines]
    for start in range(0, len(examples), size):
        turn = examples[start : start + size]
        requests = list(map(course.request, turn))
        for engine, showing, own in zip(engines, showings, judged, strict=True):
            started = time.monotonic()
            answers = engine.answer(requests)
            showing.seconds.append(time.monotonic() - started)
            own += map(course.judge, turn, answers)
        if time.monotonic() - told_at > _SECONDS_BETWEEN_MESSAGES:
            log.info("Scored both models on %d of %d.", start + len(turn), len(examples))
            told_at = time.monotonic()
    for showing, own in zip(showings, judged, strict=True):
        showing.held_out, showing.regression = own[: len(held_out)], own[len(held_out) :]
    return showings
