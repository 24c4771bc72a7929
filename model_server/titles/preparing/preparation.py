"""Cut an issue body down to what a title is made from. Training and serving both use this."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from gistline.model_server.design import Tokenization
from gistline.model_server.sentences import count_words
from gistline.model_server.titles.preparing import logs, markup, templates
from gistline.model_server.titles.preparing.private import without_private
from gistline.model_server.titles.preparing.stock_phrases import without_stock
from gistline.model_server.titles.preparing.templates import Section

_PROSE_LINES = 16
_CODE_LINES_PER_BLOCK = 3
_CODE_LINE_CHARS = 100
_SHORTEST_CUT = 60
_LONG_SENTENCE_WORDS = 12
_TEMPLATE_HEADINGS = 2
_LABEL_WORDS = 4
_OPENINGS = (40, 600)  # Characters.
_PARAGRAPH_END = re.compile(r"\n\r?\n")
_LABELS = {Section.ACTUAL: "Actual:", Section.EXPECTED: "Expected:", Section.STEPS: "Steps:"}
_INLINE_HEADING = re.compile(r"([^:：?]{2,60})[:：?] *(.+)")
_PREAMBLE = re.compile(r"(?:import|from|package|using|use|#include|#!|//|/?\*|<\?)\W")

# What is kept first when a body is too long.
_MAIN_ERROR, _REPORT, _DETAIL, _SECOND_ERROR, _STEPS, _CODE, _EXTRA = range(7)
_PROSE_RANKS = {
    Section.REPORT: _REPORT,
    Section.ACTUAL: _REPORT,
    Section.EXPECTED: _DETAIL,
    Section.STEPS: _STEPS,
    Section.EXTRA: _EXTRA,
    Section.ENVIRONMENT: _EXTRA,
}


@dataclass(frozen=True, slots=True)
class PreparedBody:
    text: str
    """What the model reads. It is empty when the body says nothing."""
    prose: tuple[str, ...]
    """The reporter's first lines, those that describe the problem first."""
    error: str | None
    """The line of output that best names the failure."""
    has_report: bool = False
    """Whether the first of `prose` is a line, and no heading, that describes the problem."""


class _Piece(NamedTuple):
    position: int
    rank: int
    section: Section
    text: str


def prepare_body(body: str, max_chars: int = Tokenization().source_chars) -> PreparedBody:
    """Drop markup, boilerplate, dumps and secrets. Keep the reporter's words and the error."""
    prose: list[_Piece] = []
    output: list[_Piece] = []
    code: list[_Piece] = []
    headings, excerpted = set(), 0
    for position, (section, line) in enumerate(_in_sections(markup.parse(body))):
        if line.kind == "code" or logs.is_log(line.text):
            output.append(_Piece(position, _CODE, section, line.text))
            if line.starts_block and line.kind == "code":
                excerpted = 0
            if logs.is_frame(line.text):
                excerpted = _CODE_LINES_PER_BLOCK  # The rest of this block is a stack trace.
            if excerpted < _CODE_LINES_PER_BLOCK and _is_worth_excerpting(section, line.text):
                excerpt = _cut(logs.shorten(line.text), _CODE_LINE_CHARS)
                code.append(_Piece(position, _CODE, section, excerpt))
                excerpted += 1
        elif text := _reporters_words(section, line.text):
            prose.append(_Piece(position, _PROSE_RANKS[section], section, text))
            if line.kind == "heading":
                headings.add(position)

    errors = [
        output[index]._replace(rank=rank, text=logs.shorten(output[index].text))
        for rank, index in zip(
            (_MAIN_ERROR, _SECOND_ERROR),
            logs.telling_lines([piece.text for piece in output]),
            strict=False,
        )
    ]
    prose.sort(key=lambda piece: piece.rank)
    text, error, *lines = without_private(
        [
            _render(_within_budget(errors + prose + code, max_chars)),
            errors[0].text if errors else "",
            *(piece.text for piece in prose[:_PROSE_LINES]),
        ]
    )
    return PreparedBody(
        text=text,
        prose=tuple(filter(None, lines)),
        error=error or None,
        has_report=any(lines[:1])
        and prose[0].rank == _REPORT
        and prose[0].position not in headings,
    )


def prepare_opening(body: str, max_chars: int) -> PreparedBody:
    """Only as much of the body as it takes to find the reporter's first line."""
    for length in _OPENINGS:
        if (end := _PARAGRAPH_END.search(body, length)) and 1.5 * end.start() < len(body):
            opening = prepare_body(markup.opening(body, end.start()), max_chars)
            if opening.has_report and count_words(opening.prose[0]) > 1:
                return opening
    return prepare_body(body, max_chars)


def _in_sections(lines: list[markup.Line]) -> Iterator[tuple[Section, markup.Line]]:
    """Pair each line with its section, and leave the template's headings out."""
    section = Section.REPORT
    known = sum(line.kind == "heading" and bool(templates.section_of(line.text)) for line in lines)
    for line in lines:
        if line.kind != "code":
            if opened := templates.section_of(line.text):
                section = opened
                continue
            inline = _INLINE_HEADING.fullmatch(line.text)
            opened = templates.section_of(inline[1]) if inline else None
            if inline and opened is Section.ENVIRONMENT:
                is_report = section is not opened and not templates.is_value(inline[2])
                yield (section, line) if is_report else (opened, line._replace(text=inline[2]))
                continue
            if inline and opened and not logs.severity(line.text) > 1:
                section, line = opened, line._replace(text=inline[2])
            elif line.kind == "heading":
                section = Section.REPORT
                # Among a template's headings, a short unknown one is the template's too.
                if known >= _TEMPLATE_HEADINGS and count_words(line.text) <= _LABEL_WORDS:
                    continue
            elif section is Section.ENVIRONMENT and _is_sentence(line.text):
                section = Section.REPORT  # Many reports go on below the versions with no heading.
        yield section, line


def _is_sentence(text: str) -> bool:
    words = sum(word.isalpha() for word in text.split())
    ideographs = len(re.findall("[\u3040-\u9fff]", text))
    return (
        words + ideographs >= _LONG_SENTENCE_WORDS // 2
        and not templates.is_setting(text)
        and not templates.is_boilerplate(without_stock(text))
    )


def _reporters_words(section: Section, text: str) -> str:
    text = without_stock(templates.without_greeting(text))
    if templates.is_boilerplate(text) or templates.is_setting(text):
        return ""
    if section is Section.ENVIRONMENT and len(text.split()) < _LONG_SENTENCE_WORDS:
        return ""
    return text


def _is_worth_excerpting(section: Section, text: str) -> bool:
    return not (
        section is Section.ENVIRONMENT
        or _PREAMBLE.match(text)
        or templates.is_setting(text)
        or templates.is_boilerplate(without_stock(logs.shorten(text)))
    )


def _within_budget(pieces: list[_Piece], room: int) -> list[_Piece]:
    kept: dict[int, _Piece] = {}
    seen = set()
    for piece in sorted(pieces, key=lambda piece: (piece.rank, piece.position)):
        if piece.position in kept or piece.text in seen:
            continue
        if len(piece.text) > room and room < _SHORTEST_CUT:
            break
        seen.add(piece.text)
        kept[piece.position] = piece._replace(text=_cut(piece.text, room))
        room -= len(kept[piece.position].text) + 1
    return sorted(kept.values())


def _render(pieces: list[_Piece]) -> str:
    parts = []
    section = Section.REPORT
    for piece in pieces:
        label = _LABELS.get(piece.section) if piece.section is not section else None
        parts.append(f"{label} {piece.text}" if label else piece.text)
        section = piece.section
    return " ".join(parts)


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit].rsplit(" ", 1)[0]
