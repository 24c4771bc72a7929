"""Choose the (body, title) pairs that a title model learns from."""

import hashlib
import logging
import math
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from gistline.model_server.titles.checking.grounding import invented_facts
from gistline.model_server.titles.preparing.preparation import prepare_body
from gistline.model_server.titles.ranking.word_features import words_of
from gistline.schemas.errors import GistlineError
from gistline.training.recipe import Recipe
from gistline.training.titles.issues import TitledIssue
from gistline.training.titles.itape_filter import passes_itape_filter

log = logging.getLogger(__name__)

_TITLE_WORDS = range(5, 16)
_MIN_BODY_WORDS = 12
_MIN_SHARED_WORDS = 0.35
_VALIDATION_PAIRS_PER_PROJECT = 12

_LEADING_TAGS = re.compile(
    r"^(?:\s*\[[^\]]*\]\s*[:-]?|\s*<title>|\s*[\w/.,+-]{1,30}(?<!Error)(?<!Exception):\s)+"
)


class Pair(NamedTuple):
    body: str
    title: str
    raw_body: str


def hash_of(pairs: list[Pair]) -> str:
    digest = hashlib.sha256()
    for pair in pairs:
        digest.update(f"{pair.title}\n{pair.body}\n".encode())
    return digest.hexdigest()


def counted(training: int, validation: int, data: dict[str, Any]) -> dict[str, Any]:
    """A manifest's `data` with the counts of pairs, if there are enough."""
    if not (training and validation):
        raise GistlineError(
            f"Too little to train on: {data['issues']:,} issues with a title gave "
            f"{training + validation} usable pairs. A pair needs a title of 5 to 15 words that its "
            "body supports"
            + (", and a body of 30 to 300 words." if data["pair_filter"] == "itape" else ".")
        )
    log.info("Training on %d pairs, validating on %d.", training, validation)
    return data | {"training_pairs": training, "validation_pairs": validation}


def make_pair(issue: TitledIssue, recipe: Recipe) -> Pair | None:
    """The issue as a pair, or None if the recipe's filter finds it a poor example."""
    title = plain_title(_LEADING_TAGS.sub("", issue.title))
    max_chars = recipe.design.tokenization.source_chars
    if recipe.pair_filter == "itape":
        body = passes_itape_filter(title, issue.body) and prepared_body(issue.body, max_chars)
        return Pair(body, title, issue.body) if body else None

    is_sized = len(title.split()) in _TITLE_WORDS
    return supported_pair(title, issue.body, max_chars) if is_sized else None


def plain_title(title: str) -> str:
    return " ".join(title.replace("`", "").split()).rstrip(".")


def supported_pair(title: str, raw_body: str, max_chars: int) -> Pair | None:
    """None unless the title could be written from what a model reads of the body."""
    words = words_of(title)
    if not words or not title.isascii() or "://" in title:
        return None
    body = prepared_body(raw_body, max_chars)
    body_words = words_of(body)
    shared = sum(word in body_words for word in words) / len(words)
    if len(body_words) < _MIN_BODY_WORDS or shared < _MIN_SHARED_WORDS:
        return None
    return None if invented_facts(title, body) else Pair(body, title, raw_body)


@lru_cache(maxsize=100_000)  # Each fold of a cross-validation reads the same bodies.
def prepared_body(body: str, max_chars: int) -> str:
    return prepare_body(body, max_chars).text


def split_pairs(
    issues: list[TitledIssue], recipe: Recipe, seed: int, share: float = 1.0
) -> tuple[list[Pair], list[Pair]]:
    """Draw training and validation pairs, and keep `share` of each.

    Validation takes whole projects, a tenth of the issues at most, so that it measures how the
    model does on a project that it has not seen. With too few projects it takes single issues.
    """
    rng = random.Random(seed)
    projects: dict[str | None, list[TitledIssue]] = defaultdict(list)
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
            len(validation) < recipe.validation_pairs
            and _VALIDATION_PAIRS_PER_PROJECT <= len(group) <= room
        ):
            validation += islice(
                _distinct_pairs(group, recipe, seen), _VALIDATION_PAIRS_PER_PROJECT
            )
            room -= len(group)
        else:
            remaining.append(group)

    pairs = _distinct_pairs(_balanced(remaining, rng), recipe, seen)
    training = list(islice(pairs, recipe.max_pairs))
    rng.shuffle(training)
    if not validation:
        held_out = min(recipe.validation_pairs, math.ceil(len(training) / 10))
        validation, training = training[:held_out], training[held_out:]
    return (
        training[: math.ceil(share * len(training))],
        validation[: math.ceil(share * len(validation))],
    )


def _balanced(groups: list[list[TitledIssue]], rng: random.Random) -> list[TitledIssue]:
    """Order issues so that any prefix holds each project by the square root of its size."""
    keyed = [
        ((rank + rng.random()) / math.sqrt(len(group)), issue)
        for group in groups
        for rank, issue in enumerate(group)
    ]
    return [issue for _, issue in sorted(keyed, key=lambda pair: pair[0])]


def _distinct_pairs(
    issues: Iterable[TitledIssue], recipe: Recipe, seen: set[str]
) -> Iterator[Pair]:
    for pair in filter(None, (make_pair(issue, recipe) for issue in issues)):
        keys = {pair.title.lower(), pair.body}
        if seen.isdisjoint(keys):
            seen |= keys
            yield pair
