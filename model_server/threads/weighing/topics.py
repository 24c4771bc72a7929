"""Name what else a thread is about, by the noun phrases that many of its comments use."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from gistline.model_server.sentences import stop_words
from gistline.model_server.threads.reading.readability import is_offensive
from gistline.model_server.threads.reading.voices import REMEMBERED_COMMENTS, Sentence, Voice

MIN_COMMENTS = 3
_CANDIDATES = 40
_MAX_PHRASE_WORDS = 3
_STEM_CHARS = 5
_TOKEN = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*|\S")


class _Grammar(NamedTuple):
    articles: dict[str, str]
    """The words that come before a noun, each with the article that a topic then takes."""
    no_topic: re.Pattern[str]


def _articles(**before: str) -> dict[str, str]:
    return {word: a.strip("_") for a, words in before.items() for word in words.split()}


_GRAMMARS = {
    "en": _Grammar(
        _articles(the="the", _="of about for in on with from against"),
        re.compile(
            r"(?:people|person|folk|guy|article|author|comment|commenter|thread|post|video|reason"
            r"|idea|issue|question|answer|time|day|month|decade|moment|lot|bit|rest|start"
            r"|situation|matter|sense|stuff|instance|result|future|term|link|sub|reddit|amount|level|view|majority|line|week)s?"
            r"|.{0,60}\w{3}(?:ly|ed|est|ous|ful|ish|ian|ican|ese)|israeli|muslim|european|.{0,60}['’].{0,60}|..?"
        ),
    ),
    "es": _Grammar(
        _articles(el="el al del un", la="la una", los="los", las="las", _="de en con sobre contra"),
        re.compile(
            r"(?:gente|persona|cosa|tipo|tema|nota|comentario|post|video|año|idea|resto|problema"
            r"|forma|pena|culpa|mundo|vida|hora|semana|caso|punto|razón)s?|\w{1,40}(?:ar|er|ir|rse)|..?"
        ),
    ),
}


class Topic(NamedTuple):
    text: str
    weight: float


def candidate_topics(
    voices: Sequence[Voice], weights: Iterable[float], language: str
) -> list[Topic]:
    """Phrases that stand as nouns in several comments, by the weight of the comments using them."""
    if language not in _GRAMMARS:
        return []
    forms: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for voice in voices:
        for article, phrase in _read(voice.sentences, language)[1]:
            forms[phrase.lower()][article, phrase] += 1
    repeated = {key for key, found in forms.items() if found.total() >= 2}
    first_words = {key.split()[0] for key in repeated}
    users: Counter[str] = Counter()
    used: dict[str, float] = defaultdict(float)
    for voice, weight in zip(voices, weights, strict=True):
        words = _read(voice.sentences, language)[0].split(" ")
        for run in repeated.intersection(_runs(words, first_words)):
            users[run] += 1
            used[run] += weight

    topics = []
    for key, found in forms.items():
        if users[key] >= MIN_COMMENTS and not is_offensive(key, language):
            ((article, phrase), _), *_ = found.most_common()
            length = len(key.split())
            topics.append(Topic(f"{article} {phrase}".strip(), used[key] * (2 * length - 1)))
    return sorted(topics, key=lambda topic: (-topic.weight, topic.text))[:_CANDIDATES]


def distinct_topics(ranked: Iterable[str], said: str, language: str) -> Iterator[str]:
    """Without those that share a stem with an earlier one, or of which `said` has every word."""
    seen: set[str] = set()
    known = _stems(said)
    for topic in ranked:
        stems = _stems(_phrase_of(topic, language))
        if seen.isdisjoint(stems) and not stems <= known:
            seen |= stems
            yield topic


def still_discussed(topics: Sequence[str], texts: Iterable[str], language: str) -> list[str]:
    """The topics that enough of the comments' `texts` mention. It reads no more than it must."""
    lacking = Counter({_phrase_of(topic, language): MIN_COMMENTS for topic in topics})
    for text in texts:
        if not lacking:
            break
        lowered = " ".join(text.lower().split())
        lacking -= Counter(phrase for phrase in lacking if phrase in lowered)
    return [topic for topic in topics if _phrase_of(topic, language) not in lacking]


def _stems(text: str) -> set[str]:
    return {word.rstrip("s")[:_STEM_CHARS] for word in re.findall(r"\w+", text.lower())}


def _phrase_of(topic: str, language: str) -> str:
    article, _, rest = topic.lower().partition(" ")
    return rest if rest and article in _GRAMMARS[language].articles else topic.lower()


@lru_cache(REMEMBERED_COMMENTS)
def _read(sentences: tuple[Sentence, ...], language: str) -> tuple[str, list[tuple[str, str]]]:
    """The tokens in lower case between spaces, and the distinct noun phrases."""
    tokens = _TOKEN.findall("".join(sentence.text + " " for sentence in sentences))
    phrases = dict.fromkeys(_noun_phrases(tokens, _GRAMMARS[language], language))
    return " ".join(map(str.lower, tokens)), list(phrases)


def _noun_phrases(tokens: list[str], grammar: _Grammar, language: str) -> Iterator[tuple[str, str]]:
    """With its article: each name, and each run of content words after a word that marks a noun."""

    def is_content(token: str) -> bool:
        return token[0].isalpha() and token.lower() not in stop_words(language)

    def is_name(token: str) -> bool:
        return token[0].isupper() and token[:2] not in ("I", "I'", "I’")

    for place, before in enumerate(tokens):
        following = tokens[place + 1 : place + 2 + _MAX_PHRASE_WORDS]
        article = grammar.articles.get(before.lower())
        name = list(takewhile(is_name, following)) if before.islower() else []
        run = name or ([] if article is None else list(takewhile(is_content, following)))
        phrase = " ".join(run)
        if (
            0 < len(run) <= _MAX_PHRASE_WORDS
            and any(map(is_content, run))
            and not grammar.no_topic.fullmatch(phrase.lower())
            and (article or name or not run[0].endswith("ing"))
        ):
            yield article or "", phrase


def _runs(words: list[str], first_words: set[str]) -> Iterator[str]:
    for start, word in enumerate(words):
        if word in first_words:
            for size in range(1, _MAX_PHRASE_WORDS + 1):
                yield " ".join(words[start : start + size])
