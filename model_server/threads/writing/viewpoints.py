"""Turn chosen passages, or a network's grounded statements, into a reply that awaits wording."""

from collections.abc import Iterable, Sequence
from itertools import compress, islice

from gistline.model_server.sentences import count_words
from gistline.model_server.threads.reading.passages import find_passages
from gistline.model_server.threads.weighing.discussion import Discussion
from gistline.model_server.threads.weighing.meaning import Meaning
from gistline.model_server.threads.weighing.selection import select
from gistline.model_server.threads.weighing.sides import View
from gistline.model_server.threads.weighing.topics import candidate_topics, distinct_topics
from gistline.model_server.threads.writing.composition import MIN_TOPICS, frame_words
from gistline.model_server.threads.writing.grounding import Statement, ground
from gistline.schemas.inference import Method, ThreadReply

_CHOICES = 8
_SHORTEST_WITH_FRAMES = 40
_MAX_TOPICS = 6
_ON_TOPIC = 0.25  # A cosine similarity.
_TOPICS_BY_NUMBERS = 3  # For a topic, how many use it counts more than their likes.
_SPARE_WORDS = 2  # For a view whose support takes two words.
_TOPIC_WORDS = 7  # Kept free for the closing sentence. It also gets what the quotations leave over.
_SHORTEST_WITH_TOPICS = 80


def extractive(discussion: Discussion) -> ThreadReply:
    """What the screen stops is taken out, and the choice is made again."""
    meaning = discussion.meaning
    topics = _topics(meaning)
    words, frame = _budget(discussion.request.max_words, meaning.language, topics)
    passages = find_passages(
        meaning.voices, discussion.article, meaning.language, max_words=words - frame
    )
    passed: list[View] = []
    for _ in range(_CHOICES):
        if not passages:
            break
        chosen = [
            View(p.voice, p.text) for p in select(meaning, passages, words=words, frame=frame)
        ]
        passed = _screened(chosen, discussion) or passed
        stopped = {view.voice for view in chosen} - {view.voice for view in passed}
        if not stopped:
            break
        passages = [passage for passage in passages if passage.voice not in stopped]
    if not passed:
        return discussion.skipped("no comment has a sentence to quote")
    return _reply("extractive", passed, topics, discussion)


def abstractive(discussion: Discussion, written: Iterable[str]) -> ThreadReply | None:
    """What the comments support of the `written` texts, or None if that is nothing."""
    meaning = discussion.meaning
    topics = _topics(meaning)
    words, frame = _budget(discussion.request.max_words, meaning.language, topics)
    kept: dict[int, Statement] = {}
    for text in written:
        found = ground(text, meaning.voices, meaning.language)
        if (
            found
            and found.voice not in kept
            and count_words(found.written) + frame <= words
            and _screened([View(found.voice, found.passage)], discussion)
        ):
            kept[found.voice] = found
            words -= count_words(found.written) + frame
    if not kept:
        return None
    views = [View(voice, statement.passage) for voice, statement in kept.items()]
    restatements = {
        meaning.voices[voice].comment.id: s.written + "." * s.written[-1].isalnum()
        for voice, s in kept.items()
    }
    reply = _reply("abstractive", views, topics, discussion)
    return reply.model_copy(update={"restatements": restatements})


def _screened(views: list[View], discussion: Discussion) -> list[View]:
    """A passage is read by itself too, since it may lie past the words that the screen reads."""
    screen, voices = discussion.screen, discussion.meaning.voices
    views = list(compress(views, screen.passes([voices[view.voice] for view in views])))
    return list(compress(views, screen.passes_parts([(voices[v.voice], v.passage) for v in views])))


def _budget(max_words: int, language: str, topics: Sequence[str]) -> tuple[int, int]:
    """The words for the views, and those that introduce each. A short summary has bare ones."""
    first, later = frame_words(language)
    if max_words < _SHORTEST_WITH_FRAMES:
        return max_words, 0
    closes = len(topics) > 2 * MIN_TOPICS and max_words >= _SHORTEST_WITH_TOPICS
    return max_words - (first - later) - (_TOPIC_WORDS if closes else _SPARE_WORDS), later


def _topics(meaning: Meaning) -> list[str]:
    weight_V = meaning.weight_V + _TOPICS_BY_NUMBERS / len(meaning.voices)
    found = candidate_topics(meaning.voices, weight_V, meaning.language)
    if not found:
        return []
    nearness = meaning.directions([topic.text for topic in found]) @ meaning.topic_D
    merit = {
        t.text: t.weight * near
        for t, near in zip(found, nearness, strict=True)
        if near >= _ON_TOPIC
    }
    return sorted(merit, key=lambda text: -merit[text])


def _reply(
    method: Method, views: list[View], topics: list[str], discussion: Discussion
) -> ThreadReply:
    for place, view in enumerate(views):
        discussion.matcher.match(view, beside=views[:place])
    said, language = " ".join(view.passage for view in views), discussion.meaning.language
    others = list(islice(distinct_topics(topics, said, language), _MAX_TOPICS))
    return discussion.reply(method, views).model_copy(update={"topics": others})
