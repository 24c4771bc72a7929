"""From a comment to its point. A writer proposes, and the checks decide."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress, islice
from typing import Literal, NamedTuple

from gistline.model_server.judge.questions import Verdict
from gistline.model_server.points.brief import Brief
from gistline.model_server.points.checks import MAX_POINT_WORDS, as_clause, is_well_formed
from gistline.model_server.points.quality import of_draft, of_sentence
from gistline.model_server.points.readings import Readings
from gistline.model_server.points.writer import Drafts
from gistline.model_server.sentences import count_words, stop_words
from gistline.model_server.threads.reading.passages import Passage
from gistline.model_server.threads.weighing.discussion import Discussion
from gistline.model_server.threads.weighing.sides import View
from gistline.schemas.inference import Wanted

Author = Literal["outside", "shipped", "reader"]
Write = Callable[[Sequence[Brief]], list[Drafts]]

PRINTABLE = 0.4
"""The least quality of a point."""

_LEADING = 2  # So many of the most liked comments are too important to leave out lightly.
_QUOTABLE = 0.3  # That of a sentence of a comment that is needed. It is at least the reader's own.
_GOOD_ENOUGH = 0.65  # The search of one comment ends at this quality.
_DRAFTS_TRIED = 3
_SENTENCES_TRIED = 3
_HOPELESS_DOUBT = 0.5
_OUTSIDE_LIKELIHOOD = 0.0  # A larger model's draft is trusted like our surest.


class DraftsWantedError(Exception):
    """The client's own writer has to draft these first."""

    def __init__(self, wanted: list[Wanted]) -> None:
        self.wanted = wanted


@dataclass(eq=False, kw_only=True)
class Point(View):
    quality: float
    author: Author
    clause: str | None
    """As it stands after "Readers say that". None for a reader's own words, which are quoted."""


class _Option(NamedTuple):
    text: str
    author: Author
    quality: Callable[[Verdict, Verdict | None], float]
    """From its verdicts by itself and against its comment."""


class Proposer:
    def __init__(self, discussion: Discussion, write: Write | None) -> None:
        """`write` is the shipped writer, if that knows the language."""
        request, meaning = discussion.request, discussion.meaning
        self._voices, self._language = meaning.voices, meaning.language
        self._panel, self._screen, self._write = discussion.panel, discussion.screen, write
        self._drafts, self._readings = request.drafts, Readings(discussion)

    def quotable(self, voice: int) -> list[Passage]:
        return self._readings.of(voice).passages

    def brief(self, voice: int) -> Brief:
        return self._readings.of(voice).brief

    def points(self, voices: Sequence[int], *, all_needed: bool = False) -> list[Point]:
        """For comments that have passed the screen. One with no printable point gets none."""
        best: dict[int, tuple[float, _Option]] = {}
        self._search(self._outside_options(voices), best)
        left = [voice for voice in voices if voice not in best]
        written = self._write([self.brief(v) for v in left]) if self._write and left else []
        drafts = dict(zip(left, written, strict=False))
        self._search({v: self._drafted(v, own) for v, own in drafts.items()}, best)
        # A sentence is seldom a comment's whole view, so one is quoted only for want of a draft.
        left = [voice for voice in left if voice not in best]
        needed = [voice for voice in left if all_needed or voice < _LEADING]
        self._search({voice: self._quoted(voice) for voice in needed}, best, _QUOTABLE)
        self._search({voice: self._quoted(voice) for voice in left if voice not in needed}, best)
        points = [self._point(voice, *best[voice]) for voice in voices if voice in best]
        passes = self._screen.passes_parts([(self._voices[p.voice], p.passage) for p in points])
        return list(compress(points, passes))

    def _outside_options(self, voices: Sequence[int]) -> dict[int, Iterator[_Option]]:
        if self._drafts is None:
            return {}
        ids = {voice: self._voices[voice].comment.id for voice in voices}
        if missing := [voice for voice in voices if ids[voice] not in self._drafts]:
            raise DraftsWantedError([self._wanted(voice) for voice in missing])
        return {
            voice: iter([_Option(text, "outside", partial(of_draft, _OUTSIDE_LIKELIHOOD))])
            for voice in voices
            if (text := self._drafts[ids[voice]]) and self._is_well_formed(text, voice)
        }

    def _wanted(self, voice: int) -> Wanted:
        brief, key = self.brief(voice), self._voices[voice].comment.id
        return Wanted(
            comment_id=key, headline=brief.headline, text=brief.comment, language=self._language
        )

    def _drafted(self, voice: int, written: Drafts) -> Iterator[_Option]:
        sound = (
            _Option(text, "shipped", partial(of_draft, likelihood))
            for text, likelihood in written.drafts
            if written.doubt < _HOPELESS_DOUBT and self._is_well_formed(text, voice)
        )
        return islice(sound, _DRAFTS_TRIED)

    def _quoted(self, voice: int) -> Iterator[_Option]:
        sentences = (
            _Option(text, "reader", partial(of_sentence, readability))
            for text, _, span, readability in sorted(
                self.quotable(voice), key=lambda p: -p.readability
            )
            if span.stop == span.start + 1
            and count_words(text) <= MAX_POINT_WORDS
            and text[-1] != "?"
        )
        return islice(sentences, _SENTENCES_TRIED)

    def _is_well_formed(self, text: str, voice: int) -> bool:
        return is_well_formed(text, self.brief(voice), self._language, self._panel.judge.tokenizer)

    def _search(
        self,
        options: dict[int, Iterator[_Option]],
        best: dict[int, tuple[float, _Option]],
        least: float = PRINTABLE,
    ) -> None:
        """Try each comment's options in turn, until one is good enough. `best` gets the results."""

        def bar(voice: int) -> float:
            return best[voice][0] if voice in best else least

        while turn := {
            voice: option
            for voice, own in options.items()
            if bar(voice) < _GOOD_ENOUGH and (option := next(own, None))
        }:
            verdicts = self._panel.alone(option.text for option in turn.values())
            # The comment is long and the point short, so a point is first judged by itself.
            hopeful = {
                voice: alone
                for (voice, option), alone in zip(turn.items(), verdicts, strict=True)
                if option.quality(alone, None) > bar(voice) and not self._screen.objects_to(alone)
            }
            verdicts = self._panel.against((self.brief(v).comment, turn[v].text) for v in hopeful)
            for (voice, alone), against in zip(hopeful.items(), verdicts, strict=True):
                if (quality := turn[voice].quality(alone, against)) > bar(voice):
                    best[voice] = quality, turn[voice]

    def _point(self, voice: int, quality: float, option: _Option) -> Point:
        text, author, _ = option
        passages, brief = self.quotable(voice), self.brief(voice)
        clause = None if author == "reader" else as_clause(text, brief, self._panel.judge.tokenizer)
        nearest = max(passages, key=lambda passage: self._likeness(passage, text))
        passage = text if author == "reader" else nearest.text
        return Point(voice, passage, text, quality=quality, author=author, clause=clause)

    def _likeness(self, passage: Passage, point: str) -> float:
        """Having all of the point's words counts for more than having no others."""
        own, wanted = (
            set(re.findall(r"\w+", text.casefold())) - stop_words(self._language)
            for text in (passage.text, point)
        )
        return (len(own & wanted) + passage.readability) / (3 * len(wanted) + len(own) + 1)
