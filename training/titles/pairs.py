"""Choose the (body, title) pairs that a title model learns from."""

import logging
import math
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from model_server.titles.grounding import invented_facts
from model_server.titles.preparation import prepare_body
from pipelines.parsing import issue_of
from pipelines.sources.files import read_records
from schemas.errors import BadRecordError
from schemas.events import Issue

log = logging.getLogger(__name__)

_TITLE_WORDS = range(5, 16)
_MIN_BODY_WORDS = 12
_MIN_SHARED_WORDS = 0.35
_VALIDATION_PAIRS_PER_PROJECT = 12
_WARNINGS_SHOWN = 5

_LEADING_TAGS = re.compile(
    r"^(?:\s*\[[^\]]*\]\s*[:-]?|\s*<title>|\s*[\w/.,+-]{1,30}(?<!Error)(?<!Exception):\s)+"
)
_WORD = re.compile(r"[a-z0-9]+")


class Pair(NamedTuple):
    body: str
    title: str


def read_titled_issues(files: Iterable[Path]) -> list[Issue]:
    """The issues that have a title. Bad lines are reported and left out."""
    issues = []
    bad = 0
    for record in read_records(files, "issues"):
        try:
            issue = issue_of(record)
        except BadRecordError as error:
            bad += 1
            if bad <= _WARNINGS_SHOWN:
                log.warning("%s: %s", record.origin, error)
        else:
            if issue.title and not issue.deleted:
                issues.append(issue)
    if bad:
        log.warning("Left out %s bad lines.", f"{bad:,}")
    return issues


def make_pair(issue: Issue) -> Pair | None:
    """The issue as a pair, or None if its title could not be written from its body."""
    title = " ".join(_LEADING_TAGS.sub("", issue.title or "").replace("`", "").split()).rstrip(".")
    words = _WORD.findall(title.lower())
    if len(title.split()) not in _TITLE_WORDS or not words or not title.isascii() or "://" in title:
        return None
    body = prepare_body(issue.body or "").text
    body_words = _WORD.findall(body.lower())
    shared = sum(word in body_words for word in words) / len(words)
    if len(body_words) < _MIN_BODY_WORDS or shared < _MIN_SHARED_WORDS:
        return None
    return None if invented_facts(title, body) else Pair(body, title)


def split_pairs(
    issues: list[Issue], max_pairs: int, validation_pairs: int, seed: int
) -> tuple[list[Pair], list[Pair]]:
    """Draw training and validation pairs.

    Validation takes whole projects, a tenth of the issues at most, so that it measures how the
    model does on a project that it has not seen. With too few projects it takes single issues.
    """
    rng = random.Random(seed)
    projects: dict[str | None, list[Issue]] = defaultdict(list)
    for issue in issues:
        projects[issue.project].append(issue)
    groups = list(projects.values())
    rng.shuffle(groups)
    for group in groups:
        rng.shuffle(group)

    seen: set[str] = set()
    validation: list[Pair] = []
    remaining = []
    room = len(issues) // 10
    for group in groups:
        if (
            len(validation) < validation_pairs
            and _VALIDATION_PAIRS_PER_PROJECT <= len(group) <= room
        ):
            validation += islice(_distinct_pairs(group, seen), _VALIDATION_PAIRS_PER_PROJECT)
            room -= len(group)
        else:
            remaining.append(group)

    training = list(islice(_distinct_pairs(_balanced(remaining, rng), seen), max_pairs))
    rng.shuffle(training)
    if not validation:
        held_out = min(validation_pairs, math.ceil(len(training) / 10))
        validation, training = training[:held_out], training[held_out:]
    return training, validation


def _balanced(groups: list[list[Issue]], rng: random.Random) -> list[Issue]:
    """Order issues so that any prefix holds each project by the square root of its size."""
    keyed = [
        ((rank + rng.random()) / math.sqrt(len(group)), issue)
        for group in groups
        for rank, issue in enumerate(group)
    ]
    return [issue for _, issue in sorted(keyed, key=lambda pair: pair[0])]


def _distinct_pairs(issues: Iterable[Issue], seen: set[str]) -> Iterator[Pair]:
    for pair in filter(None, map(make_pair, issues)):
        keys = {pair.title.lower(), pair.body}
        if seen.isdisjoint(keys):
            seen |= keys
            yield pair
