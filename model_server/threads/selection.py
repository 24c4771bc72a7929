"""Choose the passages that best stand for a thread, and the comments that each stands for.

Shapes: P passages, V voices, D embedding dimensions.
"""

import numpy as np

from model_server.sentences import count_words
from model_server.threads.embedding import Vectors
from model_server.threads.passages import Passage, Voice

_MAX_VIEWPOINTS = 5
_LIKES_WEIGHT = 0.75  # The rest is shared equally, so that a common view with few likes is heard.
_UNRELATED = 0.25  # Cosine similarities, from here on.
_RELATED = 0.45
_REDUNDANT = 0.65
_MIN_TOPICALITY, _FULL_TOPICALITY = 0.1, 0.6
_READABLE = 0.2
_MIN_GAIN = 0.04  # As a share of the first viewpoint's.


def select(
    voices: list[Voice],
    sentence_vectors: list[Vectors],
    passages: list[Passage],
    *,
    words: int,
    frame: int,
) -> list[tuple[Passage, list[Voice]]]:
    """Greedily cover the likes: take the passage that adds most, until `words` run out.

    A passage costs its own words plus `frame`. It covers a voice by their similarity.
    """
    voice_VD = _unit(np.stack([_unit(vectors).mean(axis=0) for vectors in sentence_vectors]))
    passage_PD = _unit(
        np.stack([_unit(sentence_vectors[p.voice][p.sentences]).mean(axis=0) for p in passages])
    )
    own_P = np.array([passage.voice for passage in passages])
    similarity_PV = passage_PD @ voice_VD.T
    cover_PV = np.clip((similarity_PV - _UNRELATED) / (1 - _UNRELATED), 0, 1)

    likes_V = np.array([voice.likes for voice in voices], dtype=np.float64)
    weight_V = _LIKES_WEIGHT * likes_V / max(1, likes_V.sum()) + (1 - _LIKES_WEIGHT) / len(voices)
    readability_P = np.array([passage.readability for passage in passages])
    topicality_P = passage_PD @ _unit(voice_VD.mean(axis=0))
    appeal_P = (
        readability_P
        * np.clip(topicality_P / _FULL_TOPICALITY, _MIN_TOPICALITY, 1)
        * (weight_V[own_P] / weight_V.max()) ** 0.2  # Of two like passages, the better liked.
    )
    cost_P = np.array([count_words(passage.text) + frame for passage in passages])

    chosen: list[int] = []
    covered_V = np.zeros(len(voices))
    open_P = readability_P >= min(_READABLE, readability_P.max() / 2)
    least_gain = 0.0
    while len(chosen) < _MAX_VIEWPOINTS and (open_P := open_P & (cost_P <= words)).any():
        gain_P = np.maximum(cover_PV - covered_V, 0) @ weight_V * appeal_P / cost_P**0.25
        best = int(np.where(open_P, gain_P, -1).argmax())
        if gain_P[best] < least_gain:
            break
        least_gain = least_gain or gain_P[best] * _MIN_GAIN
        chosen.append(best)
        words -= cost_P[best]
        covered_V = np.maximum(covered_V, cover_PV[best])
        open_P &= (own_P != own_P[best]) & (passage_PD @ passage_PD[best] < _REDUNDANT)

    quoted = {passages[index].voice for index in chosen}
    groups = [(passages[index], [voices[passages[index].voice]]) for index in chosen]
    for number, similarities in enumerate(similarity_PV[chosen].T):
        if number not in quoted and chosen and similarities.max() >= _RELATED:
            groups[int(similarities.argmax())][1].append(voices[number])
    return groups


def _unit(vectors: Vectors) -> Vectors:
    unit: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return unit
