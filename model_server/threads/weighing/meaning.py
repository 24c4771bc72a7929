"""How the voices of a thread relate to each other and to any passage of theirs.

Shapes: P passages, V voices, S sentences, D embedding dimensions.
"""

from collections.abc import Sequence

import numpy as np

from gistline.model_server.threads.reading.cleaning import GAP
from gistline.model_server.threads.reading.voices import Voice
from gistline.model_server.threads.weighing.embedding import Embedder, Vectors, direction

_LIKES_WEIGHT = 0.9  # The rest is shared equally, so that a view counts for its numbers too.

RELATED = 0.5
"""The cosine similarity from which a passage stands for a comment."""


def sentences_of(voices: list[Voice]) -> list[str]:
    """What is embedded."""
    return [s.text.replace(GAP, "").strip() for voice in voices for s in voice.sentences]


class Meaning:
    def __init__(
        self, voices: list[Voice], title: str | None, language: str, embedder: Embedder
    ) -> None:
        self.voices, self.language = voices, language
        self._embedder = embedder
        self.sentence_SD = self.directions(sentences_of(voices))
        self._first_V = np.cumsum([0, *(len(voice.sentences) for voice in voices[:-1])])
        self.voice_VD = self.spans([(n, slice(0, len(v.sentences))) for n, v in enumerate(voices)])
        self.topic_D = direction(self.voice_VD)
        if title:
            self.topic_D = direction(np.stack([self.topic_D, *self.directions([title])]))
        self.likes_V = np.array([voice.likes for voice in voices], dtype=np.float64)
        self.share_V = self.likes_V / max(1, self.likes_V.sum())
        self.weight_V = _LIKES_WEIGHT * self.share_V + (1 - _LIKES_WEIGHT) / len(voices)

    def directions(self, texts: list[str]) -> Vectors:
        vectors = self._embedder.embed(texts, self.language)
        unit: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return unit

    def spans(self, spans: Sequence[tuple[int, slice]]) -> Vectors:
        """The direction of each run of a voice's sentences."""
        voice_P, start_P, stop_P = np.array([(n, s.start, s.stop) for n, s in spans]).T
        first_P, length_P = self._first_V[voice_P] + start_P, stop_P - start_P
        sum_PD = self.sentence_SD[first_P]
        for offset in range(1, length_P.max()):
            longer = np.flatnonzero(length_P > offset)
            sum_PD[longer] += self.sentence_SD[first_P[longer] + offset]
        unit: Vectors = sum_PD / np.linalg.norm(sum_PD, axis=1, keepdims=True)
        return unit
