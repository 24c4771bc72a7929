"""No text may cost more than its length warrants, in any pattern or parser that it meets.

Each gets texts that repeat a short piece. One fails if four times the text takes ten times the
processor's time, and that time is long enough to tell. The machine's speed does not come into it.
"""

import io
import json
import re
import time
from contextlib import suppress
from functools import partial
from xml.sax.saxutils import escape

import pytest

from gistline.model_server.points.brief import Brief
from gistline.model_server.threads.reading.passages import find_passages
from gistline.model_server.threads.reading.voices import read_voices
from gistline.model_server.threads.reading.word_list import WordList
from gistline.model_server.titles.checking.habits import prefix_of
from gistline.model_server.titles.checking.problems import title_problems
from gistline.model_server.titles.preparing.preparation import prepare_body
from gistline.model_server.titles.proposing.extractive import extract_title, quotable_titles
from gistline.pipelines.core.parsing import Chunk, parse_chunk
from gistline.pipelines.core.record import Record
from gistline.pipelines.settings import Hints
from gistline.pipelines.sources.files import read_records
from gistline.pipelines.sources.locations import InputFile
from gistline.schemas.errors import GistlineError
from gistline.schemas.inference import ThreadComment
from tests.growth.patterns import all_patterns, slow_texts

_TELLING_SECONDS = 0.08
PIECES = [
    *(
        "!",
        " ",
        "\n",
        "a",
        "a ",
        "menu ",
        "A. ",
        "1",
        "1.",
        "1 ",
        "-",
        "a@",
        "a/",
        "é",
        "\u0301\u0316",
    ),
    *("<", "<a ", '<a b="', "<!--", "<![", "<![CDATA[", "</", "&", "&#1", "[", "[a](", "![", "`a "),
    *("*a ", "> ", "{", '{"a":', '"', "'", ",", "\\", "(", "http://", "\x1b["),
    *('a",",x\n', "<item>", "{x\n"),
]


def seconds(work, text):
    started = time.thread_time()
    work(text)
    return time.thread_time() - started


def grows_too_fast(work, text_of, length):
    """The least of three tries counts. Each has another length, so that no cache answers."""
    for attempt in range(3):
        long = seconds(work, text_of(length + 40 * attempt))
        if long < _TELLING_SECONDS or long < 10 * seconds(
            work, text_of(length // 4 + 40 * attempt)
        ):
            return False
    return True


def test_the_measure_tells_a_quadratic_pattern():
    pattern = re.compile(r"[?!]{2,}\s*$")
    assert any(grows_too_fast(pattern.findall, own, 6_000) for own in slow_texts(pattern))


def test_every_pattern_in_the_source_is_linear():
    patterns = list(all_patterns())
    slow = [
        (place, text_of(20))
        for place, pattern, method in patterns
        for text_of in slow_texts(pattern)
        if grows_too_fast(getattr(pattern, method), text_of, 16_000)
    ]
    assert len(patterns) > 200
    assert slow == []


class InMemory(InputFile):
    def open(self):
        return io.BytesIO(self.path)


def read(kind, form, text):
    content = form.replace("RAW", text).replace("XML", escape(text))
    content = content.replace("CSV", text.replace('"', '""')).replace("JSON", json.dumps(text))
    file = InMemory("export", content.encode(), len(content), 0, Hints())
    with suppress(GistlineError):
        parse_chunk(Chunk(0, list(read_records([file], kind))))


def as_body(text):
    body = prepare_body(text)
    return extract_title(body, "en"), quotable_titles(body, "")


def as_comment(text):
    voices, language = read_voices([ThreadComment(id="1", text=text, likes=1)])
    return find_passages(voices, text, language, max_words=60), Brief.of(text, None, "")


def as_message(text):
    keyed = Record("issues", "", None, 0, key=f"Struct{{{text}}}".encode())
    fields = dict.fromkeys(("likes", "at", "url", "quotable", "parent_id", "text"), text)
    event = json.dumps({"type": "comment", "thread_id": "t", "comment_id": "c", **fields})
    records = [Record("threads", "", own.encode(), 0) for own in (text, event)]
    return parse_chunk(Chunk(0, [keyed, *records]))


JIRA = "<rss><item><key>A-1</key><description>{}</description></item></rss>"
ROW = 'id,text,likes,time,"CSV"\n"CSV","\'-CSV","CSV","CSV",x\n'
PARSERS = {
    "title": lambda text: (title_problems(text, f"{'b ' * len(text)}"), prefix_of(text)),
    "body": as_body,
    "comment": as_comment,
    "word list": WordList(["scoundrel*"]).occurs_in,
    "message": as_message,
    "any file": partial(read, "issues", "RAW"),
    "HTML in XML": partial(read, "issues", JIRA.format("XML")),
    "damaged XML": partial(read, "issues", JIRA.format("RAW")),
    "cells": partial(read, "threads", ROW),
    "damaged CSV": partial(read, "threads", "id,text,likes\n1,RAW\n"),
    "keys and values": partial(
        read, "issues", '{"number": JSON, "url": JSON, JSON: 1, "body": ""}'
    ),
    "damaged JSON": partial(read, "issues", '[{"id": 1, "body": ""}, RAW]'),
}


@pytest.mark.parametrize("parser", PARSERS)
def test_every_parser_is_linear(parser):
    def repeated(piece, length):
        return f"x {piece * (length // len(piece))} word"

    work = PARSERS[parser]
    assert [own for own in PIECES if grows_too_fast(work, partial(repeated, own), 16_000)] == []


@pytest.mark.parametrize("parser", PARSERS)
def test_a_character_reference_of_many_digits_is_only_text(parser):
    work, text = PARSERS[parser], f"The fault &#{'1' * 5_000}; is back"
    assert type(work(text)) is type(work("The fault is back"))
