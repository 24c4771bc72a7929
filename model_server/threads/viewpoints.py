"""Turn chosen passages, or a network's grounded statements, into a reply that awaits wording."""

from collections.abc import Iterable, Sequence
from itertools import islice

from model_server.sentences import count_words
from model_server.threads.composition import MIN_TOPICS, frame_words
from model_server.threads.grounding import Statement, ground
from model_server.threads.meaning import Meaning
from model_server.threads.passages import find_passages
from model_server.threads.selection import select
from model_server.threads.topics import candidate_topics, distinct_topics
from schemas.inference import Method, ThreadReply, ThreadRequest, Viewpoint

_SHORTEST_WITH_FRAMES = 40
_MAX_TOPICS = 6
_ON_TOPIC = 0.25  # A cosine similarity.
_TOPICS_BY_NUMBERS = 3  # For a topic, how many use it counts more than their likes.
_SPARE_WORDS = 2  # For a view whose support takes two words.
_TOPIC_WORDS = 7  # Kept free for the closing sentence. It also gets what the quotations leave over.
_SHORTEST_WITH_TOPICS = 80


def extractive(request: ThreadRequest, meaning: Meaning) -> ThreadReply:
    topics = _topics(meaning)
    words, frame = _budget(request.max_words, meaning.language, topics)
    article = f"{request.title or ''} {request.description or ''}"
    passages = find_passages(meaning.voices, article, meaning.language, max_words=words - frame)
    if not passages:
        return ThreadReply(status="skipped", reason="no comment has a sentence to quote")
    chosen = select(meaning, passages, words=words, frame=frame)
    return _reply("extractive", [(p.text, group) for p, group in chosen], topics, meaning)


def abstractive(
    request: ThreadRequest, meaning: Meaning, written: Iterable[str]
) -> ThreadReply | None:
    """What the comments support of the `written` texts, or None if that is nothing."""
    topics = _topics(meaning)
    words, frame = _budget(request.max_words, meaning.language, topics)
    kept: dict[int, Statement] = {}
    for text in written:
        found = ground(text, meaning.voices, meaning.language)
        if found and found.voice not in kept and count_words(found.written) + frame <= words:
            kept[found.voice] = found
            words -= count_words(found.written) + frame
    if not kept:
        return None
    passages = [statement.passage for statement in kept.values()]
    groups = meaning.groups(meaning.directions(passages), list(kept))
    reply = _reply("abstractive", zip(passages, groups, strict=True), topics, meaning)
    restatements = {
        meaning.voices[voice].comment.id: s.written + "." * s.written[-1].isalnum()
        for voice, s in kept.items()
    }
    return reply.model_copy(update={"restatements": restatements})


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
    method: Method, views: Iterable[tuple[str, list[int]]], topics: list[str], meaning: Meaning
) -> ThreadReply:
    viewpoints = []
    for text, group in views:
        ids = [meaning.voices[voice].comment.id for voice in group]
        viewpoints.append(
            Viewpoint(
                text=text,
                comment_id=ids[0],
                comment_ids=ids,
                comment_count=len(ids),
                like_share=0,
                minority=False,
            )
        )
    said = " ".join(viewpoint.text for viewpoint in viewpoints)
    return ThreadReply(
        method=method,
        viewpoints=viewpoints,
        language=meaning.language,
        topics=list(islice(distinct_topics(topics, said, meaning.language), _MAX_TOPICS)),
        distinct_comments=len(meaning.voices),
    )
