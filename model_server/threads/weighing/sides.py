"""Find who supports each view and who opposes it. Embeddings only shortlist the pairs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from gistline.model_server.judge.panel import Panel
from gistline.model_server.judge.questions import Verdict
from gistline.model_server.points.brief import opening
from gistline.model_server.threads.weighing.meaning import Meaning
from gistline.model_server.threads.weighing.screen import Screen
from gistline.schemas.inference import Viewpoint

# Below these probabilities the judge is unsure, and a comment counts for neither side.
SUPPORTS = 0.8
OPPOSES = 0.6

_WORDS_MATCHED = 90
_NEAREST = 8
_ONE_MORE_PER_VOICES = 100
_LEANS = 0.5  # Support less opposition.
_CITED = 0.9  # A supporter that is shown to readers needs more.
_CORROBORATED, _SURELY_LEANS = 0.78, 1.2  # Less support will do if other views' verdicts agree.


@dataclass(eq=False)
class View:
    voice: int
    passage: str
    point: str | None = None
    verdicts: dict[int, Verdict] = field(default_factory=dict)
    """By voice, for those that were held against it."""

    @property
    def claim(self) -> str:
        return self.point or self.passage

    def is_backed_by(self, voice: int) -> bool:
        return voice in self.verdicts and self.verdicts[voice].supports >= SUPPORTS

    def opponents(self) -> list[int]:
        return [voice for voice, verdict in self.verdicts.items() if verdict.opposes >= OPPOSES]


class Matcher:
    def __init__(self, meaning: Meaning, panel: Panel, screen: Screen) -> None:
        self._meaning, self._panel, self._screen = meaning, panel, screen

    def match(
        self,
        view: View,
        others: Iterable[int] = (),
        *,
        breadth: int = 1,
        beside: Sequence[View] = (),
    ) -> None:
        """Hold the nearest comments against a view, and `others` too.

        If it opposes a view `beside` it, that one's other opponents are its likeliest supporters.
        """
        allies = [
            n for other in beside if view.voice in other.opponents() for n in other.opponents()
        ]
        voices = self._meaning.voices
        (claim_D,) = self._meaning.directions([view.claim])
        count = breadth * (_NEAREST + len(voices) // _ONE_MORE_PER_VOICES) + 1
        nearest = np.argsort(-(self._meaning.voice_VD @ claim_D), kind="stable")[:count].tolist()
        heard = [
            n
            for n in sorted({*nearest, *others, *allies} - {view.voice})
            if n < len(voices) and self._screen.may_count(voices[n])
        ]
        pairs = ((opening(voices[n].text, _WORDS_MATCHED), view.claim) for n in heard)
        view.verdicts.update(zip(heard, self._panel.against(pairs), strict=True))

    def leaning(self, one: View, other: View) -> float:
        """From -1 if two views oppose each other to 1 if they agree.

        What the other's supporters make of the first counts too, as far as that is known.
        """
        verdicts = self._panel.against([(one.claim, other.claim), (other.claim, one.claim)])
        verdicts += filter(None, (one.verdicts.get(other.voice), other.verdicts.get(one.voice)))
        verdicts += (own for voice, own in one.verdicts.items() if other.is_backed_by(voice))
        return sum(verdict.supports - verdict.opposes for verdict in verdicts) / len(verdicts)

    def sides(self, views: Sequence[View]) -> list[int]:
        """1 or -1 for each, from the first view that another opposes. 0 for a side issue."""
        rows = (
            [1 if view is anchor else _sign(self.leaning(anchor, view)) for view in views]
            for anchor in views
        )
        first = next(rows)
        return first if -1 in first else next((row for row in rows if -1 in row), first)

    def viewpoints(self, views: Sequence[View], sides: Sequence[int]) -> list[Viewpoint]:
        """Not yet weighed. A comment supports one view at most."""
        comments = [voice.comment for voice in self._meaning.voices]
        supporters: list[list[int]] = [[view.voice] for view in views]
        heard = {voice for view in views for voice in view.verdicts}
        for voice in sorted(heard - {view.voice for view in views}):
            place = _supported([view.verdicts.get(voice) for view in views], sides)
            if place is not None and self._screen.may_count(self._meaning.voices[voice]):
                supporters[place].append(voice)
        return [
            Viewpoint(
                text=view.passage,
                point=view.point,
                comment_id=comments[view.voice].id,
                url=comments[view.voice].url,
                comment_ids=[comments[voice].id for voice in own],
                comment_count=len(own),
                opposed_ids=[comments[voice].id for voice in view.opponents()],
                like_share=0,
                minority=False,
            )
            for view, own in zip(views, supporters, strict=True)
        ]


def _supported(verdicts: Sequence[Verdict | None], sides: Sequence[int]) -> int | None:
    """The view that a comment supports best, unless its verdicts put it on the other side."""
    known = {place: verdict for place, verdict in enumerate(verdicts) if verdict}
    leaning = sum(sides[place] * (v.supports - v.opposes) for place, v in known.items())

    def is_supported(place: int) -> bool:
        chance, on_its_side = known[place].supports, sides[place] * leaning
        if chance >= _CITED:
            return not sides[place] or on_its_side >= _LEANS
        return chance >= _CORROBORATED and on_its_side >= _SURELY_LEANS

    supported = filter(is_supported, known)
    return max(supported, key=lambda p: known[p].supports + known[p].same, default=None)


def _sign(leaning: float) -> int:
    return (leaning >= _LEANS) - (leaning <= -_LEANS)
