"""Choose a thread's views: by the likes behind them, each once, and with the main opposing one."""

from collections.abc import Iterable, Iterator
from itertools import combinations, islice

from gistline.model_server.judge.questions import Verdict
from gistline.model_server.points.proposals import Point, Proposer
from gistline.model_server.points.wording import words_of
from gistline.model_server.sentences import count_words
from gistline.model_server.threads.weighing.discussion import Discussion
from gistline.model_server.threads.weighing.sides import SUPPORTS

_CANDIDATES_PER_VIEW = 2.5
_MOST_SCREENED = 40
_MOST_LIKED_HEARD = 12
_OPPONENTS_TRIED = 4
_VIEWS_BY_VOICES = ((60, 5), (12, 4), (0, 3))

_SAME = 0.3
_AGREEMENT = 0.3  # What the likes of another point that agrees count for.
_MAY_OPPOSE = 0.3  # From this chance a comment's point is held against a view.
_OPPOSED = -0.2  # A leaning.
_ALIKE = 0.75  # The cosine similarity from which two points that agree say the same.
_TOPICAL = 0.23  # A point with less similarity to its thread is an aside or an advertisement.
_SURE = 0.62  # The quality that a view needs if hardly anybody likes it and it opposes none.
_LEEWAY = 0.15  # So much less will do for one that is liked as much as the first.


class Chooser:
    def __init__(self, discussion: Discussion, proposer: Proposer) -> None:
        self._meaning, self._panel = discussion.meaning, discussion.panel
        self._screen, self._matcher = discussion.screen, discussion.matcher
        self._max_words, self._proposer = discussion.request.max_words, proposer
        self._most = next(n for least, n in _VIEWS_BY_VOICES if len(self._meaning.voices) >= least)
        self._points: dict[int, Point | None] = {}
        self._usable: list[int] = []

    def choose(self) -> list[Point]:
        max_words = self._max_words
        backing = self._backing(self._candidates())
        ranked = [point for point in backing if count_words(point.claim) <= max_words]
        ranked.sort(key=lambda point: -backing[point] * point.quality**0.5)
        if not ranked:
            return []
        chosen = ranked[:1]
        self._matcher.match(chosen[0], range(_MOST_LIKED_HEARD), breadth=2)

        def add(point: Point) -> bool:
            words = sum(words_of(view.claim, first=view is chosen[0]) for view in (*chosen, point))
            if len(chosen) == self._most or words > max_words or self._repeats(point, chosen):
                return False
            with_points = [voice for voice, own in self._points.items() if own]
            self._matcher.match(point, with_points, beside=chosen)
            chosen.append(point)
            return True

        def is_worthy(point: Point, missed: float) -> bool:
            """The less a view would be missed, the surer its point has to be."""
            is_heard = any(view.is_backed_by(point.voice) for view in chosen)
            return point.quality >= _SURE - (0 if is_heard else min(1.0, missed) * _LEEWAY)

        is_answered = any(map(add, self._opposing(chosen[0])))
        # A point whose comment backs the leading view already adds least, so it comes last.
        for point in sorted(ranked[1:], key=lambda point: chosen[0].is_backed_by(point.voice)):
            is_voted_down = self._meaning.voices[point.voice].comment.likes < 0
            missed = backing[point] / backing[chosen[0]]
            if not is_voted_down and is_worthy(point, missed) and add(point) and not is_answered:
                is_answered = any(is_worthy(p, 1) and add(p) for p in self._opposing(point))
        return chosen

    def _candidates(self) -> list[Point]:
        """The points of the most liked comments that have one."""
        voices = iter(range(min(_MOST_SCREENED, len(self._meaning.voices))))
        wanted = round(_CANDIDATES_PER_VIEW * self._most)
        points: list[Point] = []
        while batch := list(islice(voices, wanted - len(points))):
            points += self._points_of(batch)
        return points or self._proposer.points(self._usable[:wanted], all_needed=True)

    def _points_of(self, voices: Iterable[int]) -> list[Point]:
        voices = list(voices)
        new = [voice for voice in voices if voice not in self._points]
        self._points |= dict.fromkeys(new)
        passes = self._screen.passes([self._meaning.voices[voice] for voice in new])
        usable = [v for v, ok in zip(new, passes, strict=True) if ok and self._proposer.quotable(v)]
        self._usable += usable
        self._points |= {p.voice: p for p in self._proposer.points(usable) if self._is_topical(p)}
        return [point for voice in voices if (point := self._points[voice])]

    def _is_topical(self, point: Point) -> bool:
        (claim_D,) = self._meaning.directions([point.claim])
        return bool(claim_D @ self._meaning.topic_D >= _TOPICAL)

    def _backing(self, points: list[Point]) -> dict[Point, float]:
        """The likes behind each: its own, and those of the others that agree."""
        weight_V = self._meaning.weight_V
        backing = {point: float(weight_V[point.voice]) for point in points}
        pairs = list(combinations(sorted(points, key=lambda point: point.claim), 2))
        verdicts = self._panel.against((one.claim, other.claim) for one, other in pairs)
        for (one, other), verdict in zip(pairs, verdicts, strict=True):
            backing[one] += _shared(verdict) * weight_V[other.voice]
            backing[other] += _shared(verdict) * weight_V[one.voice]
        return backing

    def _opposing(self, view: Point) -> Iterator[Point]:
        """The points that answer a view, the surest and best backed first."""
        doubts = {voice: verdict.opposes for voice, verdict in view.verdicts.items()}
        opponents = sorted(
            (v for v in doubts if doubts[v] >= _MAY_OPPOSE), key=lambda v: -doubts[v]
        )
        known = [voice for voice in opponents if self._points.get(voice)]
        new = [voice for voice in opponents if voice not in self._points]
        points = self._points_of([*known, *new[:_OPPONENTS_TRIED]])
        leanings = {point: self._matcher.leaning(view, point) for point in points}
        average = 1 / len(self._meaning.voices)

        def merit(point: Point) -> float:
            weight = float(self._meaning.weight_V[point.voice]) + average
            return -leanings[point] * point.quality * float(weight**0.5)

        return iter(sorted((p for p in points if leanings[p] <= _OPPOSED), key=merit, reverse=True))

    def _repeats(self, point: Point, chosen: list[Point]) -> bool:
        if point in chosen:
            return True
        pairs = [(a.claim, b.claim) for view in chosen for a, b in ((view, point), (point, view))]
        verdicts = self._panel.against(pairs)
        verdicts += filter(None, (view.verdicts.get(point.voice) for view in chosen))
        own_D, *others = self._meaning.directions([view.claim for view in (point, *chosen)])
        return any(map(_is_same, verdicts)) or any(
            own_D @ other_D >= _ALIKE and self._matcher.leaning(view, point) > 0
            for view, other_D in zip(chosen, others, strict=True)
        )


def _is_same(verdict: Verdict) -> bool:
    """A view and its opposite can be alike in all but one word."""
    return verdict.same >= _SAME and verdict.supports > verdict.opposes


def _shared(verdict: Verdict) -> float:
    if _is_same(verdict):
        return 1.0
    return _AGREEMENT if verdict.supports >= SUPPORTS else 0.0
