"""Choose the passages that best stand for a thread, and the comments that each stands for.

Shapes: P passages, V voices, D embedding dimensions.
"""

import numpy as np

from model_server.sentences import count_words
from model_server.threads.embedding import Vectors, direction
from model_server.threads.passages import Passage, Voice

_MAX_VIEWPOINTS = 5
_LIKES_WEIGHT = 0.8  # The rest is shared equally, so that a common view with few likes is heard.
_READABLE = 0.25
_MIN_GAIN = 0.05  # As a share of the first viewpoint's.
_MIN_SUPPORT = 0.02  # As a share of the weight, for any viewpoint but the first.
_VOTED_DOWN = 0.3

# Cosine similarities.
_UNRELATED = 0.3
_RELATED = 0.5
_REDUNDANT = 0.6
_ON_TOPIC = 0.65


def select(
    voices: list[Voice],
    sentence_vectors: list[Vectors],
    headline: Vectors | None,
    passages: list[Passage],
    *,
    words: int,
    frame: int,
) -> list[tuple[Passage, list[Voice]]]:
    """Greedily cover the likes: take the passage that adds most, until `words` run out.

    A passage costs its own words plus `frame`. It covers a voice by their similarity.
    """
    voice_VD = np.stack([direction(vectors) for vectors in sentence_vectors])
    passage_PD = np.stack([direction(sentence_vectors[p.voice][p.sentences]) for p in passages])
    topic_D = direction(voice_VD)
    if headline is not None:
        topic_D = direction(np.stack([topic_D, headline]))
    own_P = np.array([passage.voice for passage in passages])
    similarity_PV = passage_PD @ voice_VD.T
    # A passage speaks for its own comment, even if the rest of that is about other things.
    own = (np.arange(len(passages)), own_P)
    similarity_PV[own] = np.maximum(similarity_PV[own], _REDUNDANT)
    cover_PV = np.clip((similarity_PV - _UNRELATED) / (1 - _UNRELATED), 0, 1)

    likes_V = np.array([voice.likes for voice in voices], dtype=np.float64)
    weight_V = _LIKES_WEIGHT * likes_V / max(1, likes_V.sum()) + (1 - _LIKES_WEIGHT) / len(voices)
    readability_P = np.array([passage.readability for passage in passages])
    # A view is best told by its most liked comment, however few likes that is.
    best_liked_P = np.where(similarity_PV >= _RELATED, likes_V, 0).max(axis=1)
    appeal_P = (
        readability_P
        * np.clip(passage_PD @ topic_D / _ON_TOPIC, 0.1, 1) ** 1.5
        * ((likes_V[own_P] + 1) / (best_liked_P + 1)) ** 0.35
        * np.array([_VOTED_DOWN if voices[v].comments[0].likes < 0 else 1 for v in own_P])
    )
    cost_P = np.array([count_words(passage.text) + frame for passage in passages])

    chosen: list[int] = []
    covered_V = np.zeros(len(voices))
    open_P = readability_P >= min(_READABLE, readability_P.max() / 2)
    least_gain = 0.0
    while len(chosen) < _MAX_VIEWPOINTS and (open_P := open_P & (cost_P <= words)).any():
        gain_P = np.maximum(cover_PV - covered_V, 0) @ weight_V * appeal_P / cost_P**0.15
        best = int(np.where(open_P, gain_P, -1).argmax())
        if gain_P[best] < least_gain:
            break
        least_gain = least_gain or gain_P[best] * _MIN_GAIN
        chosen.append(best)
        words -= cost_P[best]
        covered_V = np.maximum(covered_V, cover_PV[best])
        open_P &= (own_P != own_P[best]) & (passage_PD @ passage_PD[best] < _REDUNDANT)

    groups = [[own_P[index]] for index in chosen]
    for number, similarities in enumerate(similarity_PV[chosen].T):
        if number not in own_P[chosen] and similarities.max() >= _RELATED:
            groups[int(similarities.argmax())].append(number)
    return [
        (passages[index], [voices[number] for number in group])
        for index, group in zip(chosen, groups, strict=True)
        if index == chosen[0] or weight_V[group].sum() >= _MIN_SUPPORT
    ]
