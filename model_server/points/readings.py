"""What a comment says in its own words: the brief for a writer, and the passages to quote."""

from functools import cache
from typing import NamedTuple

from gistline.model_server.points.brief import COMMENT_WORDS, Brief, opening
from gistline.model_server.threads.reading.passages import Passage, Passages, echoable
from gistline.model_server.threads.reading.voices import Voice
from gistline.model_server.threads.weighing.discussion import Discussion

_MAX_PASSAGE_WORDS = 60


class Reading(NamedTuple):
    brief: Brief
    passages: list[Passage]
    """Those within the words that the screen has read."""


class Readings:
    """Forums lose the marks of a quotation, so a sentence belongs to whoever posted it first."""

    def __init__(self, discussion: Discussion) -> None:
        request, meaning = discussion.request, discussion.meaning
        self._voices, self._title = meaning.voices, request.title
        self._article = echoable(discussion.article)
        self._texts = {c.id: c.text for c in request.comments if c.quotable}
        self._passages = Passages(
            meaning.voices, discussion.article, meaning.language, among_voices=False
        )
        self.of = cache(self._read)

    def _read(self, place: int) -> Reading:
        voice = self._voices[place]
        parent = self._texts.get(voice.comment.parent_id or "")
        brief = Brief.of_own_words(self._title, parent, self._own_words(voice))
        screened = opening(voice.text, COMMENT_WORDS)
        passages = self._passages.of(place, _MAX_PASSAGE_WORDS)
        return Reading(
            brief, [p for p in passages if p.text in brief.comment and p.text in screened]
        )

    def _own_words(self, voice: Voice) -> str:
        """One that only repeats another is a voice for the same view."""
        earlier = (echoable(v.text) for v in self._voices if v.posted() < voice.posted())
        before, text = "\n".join([self._article, *earlier]), voice.text
        for sentence in voice.sentences:
            if (letters := echoable(sentence.text)) and letters in before:
                text = text.replace(sentence.text.strip(), "", 1)
        return text.strip() or voice.text
