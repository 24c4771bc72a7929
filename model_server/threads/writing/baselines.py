"""The plain extractive summaries that a model has to beat. They have no viewpoints."""

from collections.abc import Iterable

import numpy as np

from gistline.model_server.sentences import first_words
from gistline.model_server.threads.reading.cleaning import GAP
from gistline.model_server.threads.reading.voices import Voice
from gistline.model_server.threads.weighing.embedding import direction
from gistline.model_server.threads.weighing.meaning import Meaning

_REDUNDANT = 0.95


def most_liked(voices: list[Voice], max_words: int) -> str:
    return _joined((voice.text for voice in voices), max_words)


def lead(voices: list[Voice], max_words: int) -> str:
    return _joined((voice.text for voice in sorted(voices, key=Voice.posted)), max_words)


def centroid(meaning: Meaning, max_words: int) -> str:
    """After Rossiello and others (2017): the sentences nearest the mean of all, without repeats."""
    texts = [sentence.text for voice in meaning.voices for sentence in voice.sentences]
    vectors_SD = meaning.sentence_SD
    chosen: list[int] = []
    for index in np.argsort(-vectors_SD @ direction(vectors_SD))[:max_words].tolist():
        if (vectors_SD[chosen] @ vectors_SD[index] < _REDUNDANT).all():
            chosen.append(index)
    return _joined((texts[index] for index in chosen), max_words)


def _joined(texts: Iterable[str], max_words: int) -> str:
    return first_words(" ".join(texts).replace(GAP, ""), max_words)
