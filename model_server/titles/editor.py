"""From one issue's proposed titles to its reply: check them, choose, and judge the original."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from model_server.titles.advice import advice, merit, passes, problems_of
from model_server.titles.candidates import Candidate, usable
from model_server.titles.checker import Checker
from model_server.titles.extractive import extract_title, reporters_language
from model_server.titles.grades import Grade
from model_server.titles.grounding import without_invented_facts
from model_server.titles.habits import capitalized, prefix_of
from model_server.titles.preparation import PreparedBody
from schemas.inference import TitleReply, TitleRequest

NONE_PASSED = "no written title passed the checks"
SAYS_NOTHING = "the body says nothing beyond markup, symbols or an unfilled template"

_ALTERNATIVES = 3
_CHECKED = 4


class Editor:
    def __init__(self, request: TitleRequest, body: PreparedBody, checker: Checker | None) -> None:
        self.request, self.body, self._checker = request, body, checker
        self._original: Grade | None = None

    @cached_property
    def language(self) -> str:
        return reporters_language(self.body)

    def is_original_poor(self) -> bool:
        self._grades([])
        return bool(self._problems())

    def skipped(self, reason: str) -> TitleReply:
        self._grades([])
        return self._reply([], None, status="skipped", reason=reason)

    def extracted(self, title: str, why: str) -> TitleReply:
        """The body's own words are given whatever their grade."""
        if not (title := self._tidied(title)):
            return self.skipped(SAYS_NOTHING)
        grade = next(iter(self._grades([title])), None)
        return self._reply([Candidate(title, 0.0)], grade, reason=f"taken from the body: {why}")

    def drafted(self, draft: Candidate) -> TitleReply | None:
        """None unless it passes the checks that can read it."""
        whole = self._usable([draft])
        grades = self._grades([candidate.title for candidate in whole])
        is_fit = whole and all(map(passes, grades))
        return self._reply(whole, next(iter(grades), None)) if is_fit else None

    def chosen(self, proposals: Sequence[Candidate], *, in_order: bool) -> TitleReply:
        """With `in_order` the first is given as its paper would, and the checker only grades it."""
        written = self._usable(proposals)
        graded = list(zip(written, self._grades([c.title for c in written]), strict=True))
        if not in_order:
            graded = [pair for pair in graded if passes(pair[1])]
            graded.sort(key=lambda pair: -merit(pair[1], pair[0].confidence))
        if graded:
            return self._reply([candidate for candidate, _ in graded], graded[0][1])
        hint = proposals[0].title if proposals else self.body.error or ""
        return self.extracted(extract_title(self.body, "en", hint), NONE_PASSED)

    def _usable(self, proposals: Sequence[Candidate]) -> list[Candidate]:
        raw = self.request.body
        whole = islice(usable(proposals, raw), _CHECKED)
        return [own._replace(title=capitalized(own.title, raw)) for own in whole]

    def _tidied(self, title: str) -> str:
        return capitalized(without_invented_facts(title, self.request.body), self.request.body)

    def _grades(self, titles: list[str]) -> list[Grade]:
        """None if the checker cannot read the body. The original is graded in the same pass."""
        if self._checker is None or not self.body.text or self.language != "en":
            return []
        original = " ".join((self.request.title or "").split())
        if self._original or not original or not original.isascii():
            return self._checker.grades(self.body.text, titles)
        *grades, self._original = self._checker.grades(self.body.text, [*titles, original])
        return grades

    def _problems(self) -> list[str]:
        return problems_of(self.request.title, self.request.body, self._original)

    def _reply(self, titles: list[Candidate], grade: Grade | None, **fields: str) -> TitleReply:
        problems, original = self._problems(), (self.request.title or "").strip()
        title, confidence = titles[0] if titles else (None, None)
        bare = original.removeprefix(prefix_of(original)).rstrip(".")
        is_same = title is not None and title.casefold() == bare.casefold()
        return TitleReply.model_validate(
            {
                "title": title,
                "alternatives": [other.title for other in titles[1 : 1 + _ALTERNATIVES]],
                "confidence": confidence,
                "trust": grade and round(grade.trust, 3),
                "advice": "keep" if is_same else advice(problems, self._original, grade),
                "title_problems": problems,
            }
            | fields
        )
