"""Choose the passages that best stand for a thread.

Shapes: P passages, V voices, R related pairs of the two, O open passages, D embedding dimensions.
"""

from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gistline.model_server.sentences import count_words
from gistline.model_server.threads.reading.passages import Passage
from gistline.model_server.threads.weighing.meaning import RELATED, Meaning
from gistline.model_server.threads.weighing.support import LARGE_MINORITY, is_minority
from gistline.model_server.threads.weighing.word_coverage import WordCoverage

_MAX_VIEWPOINTS = 5
_READABLE = 0.25
_MIN_SUPPORT = 0.08  # The weight that a later view must bring, as a share of the first one's.
_ENOUGH_SUPPORT = 0.03  # This share of all the weight always does.
_COMMON = 0.15  # And so does this share of the voices.
_FEW_LIKES = 0.5  # Of the average comment's.
_VOTED_DOWN = 0.3
_WORDING_WEIGHT = 10.0  # Against meaning.
_BREVITIES = (0.0, 0.5, 1.0)  # A greedy choice divides gain by length to a power. Each is tried.

# How much each counts in a passage's appeal.
_READABILITY_POWER = 0.45
_TOPIC_POWER = 0.2
_OWN_LIKES_POWER = 0.1

# Cosine similarities.
_UNRELATED = 0.3
_REDUNDANT = 0.6
_ON_TOPIC = 0.65


def select(meaning: Meaning, passages: list[Passage], *, words: int, frame: int) -> list[Passage]:
    """Each costs its own words plus `frame`, until `words` run out.

    The view that covers most likes is taken first. Then comes a view that many share and few
    like, if there is one, since likes alone would never reach it. Then more by their likes.
    """
    start = _Selection(meaning, passages, words, frame)
    selection = max((start.completed(power) for power in _BREVITIES), key=lambda s: s.worth)
    return [passages[index] for index in selection.chosen]


class _Selection:
    def __init__(self, meaning: Meaning, passages: list[Passage], words: int, frame: int) -> None:
        self.chosen: list[int] = []
        self.worth = 0.0
        self._meaning, self._words = meaning, words
        self._own_P = own_P = np.array([passage.voice for passage in passages])
        self._passage_PD = meaning.spans([(p.voice, p.sentences) for p in passages])
        self._similarity_PV = self._passage_PD @ meaning.voice_VD.T
        # A passage speaks for its own comment, even if the rest of that is about other things.
        own = (np.arange(len(passages)), own_P)
        self._similarity_PV[own] = np.maximum(self._similarity_PV[own], _REDUNDANT)
        self._cover_PV = self._similarity_PV - _UNRELATED
        self._cover_PV /= 1 - _UNRELATED
        self._cover_PV.clip(0, 1, out=self._cover_PV)
        self._covered_V = np.zeros(len(meaning.voices), np.float32)
        # Few pairs are related, and going through those alone is much quicker.
        place_R = np.flatnonzero(self._similarity_PV >= RELATED)
        self._passage_R, self._voice_R = np.divmod(place_R, len(meaning.voices))
        self._similarity_R = self._similarity_PV.take(place_R)
        # Each passage has a run of pairs, which holds at least the pair with its own voice.
        self._first_P = np.searchsorted(self._passage_R, np.arange(len(passages)))
        self._wording = WordCoverage(
            (v.text for v in meaning.voices), meaning.weight_V, [p.text for p in passages]
        )

        readability_P = np.array([passage.readability for passage in passages])
        on_topic_P = np.clip(self._passage_PD @ meaning.topic_D / _ON_TOPIC, 0.1, 1)
        voted_down_V = np.array([voice.comment.likes < 0 for voice in meaning.voices])
        self._cost_P = np.array([count_words(passage.text) + frame for passage in passages])
        self._appeal_P = (
            readability_P**_READABILITY_POWER
            * on_topic_P**_TOPIC_POWER
            * np.where(voted_down_V[own_P], _VOTED_DOWN, 1)
        )
        # A view is best told by its most liked comment, however few likes that is.
        best_liked_P = np.maximum.reduceat(meaning.likes_V[self._voice_R], self._first_P)
        self._standing_P = ((meaning.likes_V[own_P] + 1) / (best_liked_P + 1)) ** _OWN_LIKES_POWER
        fits_P = self._cost_P <= words
        bar = min(_READABLE, readability_P[fits_P].max(initial=0) / 2)
        self._open_P = fits_P & (readability_P >= bar)

    def completed(self, brevity: float) -> Self:
        """A copy, filled up."""
        selection = copy(self)
        selection._wording = self._wording.unused()
        selection._take_most_liked(brevity)
        related_V = (self._similarity_PV[selection.chosen] >= RELATED).any(axis=0)
        least = _MIN_SUPPORT * self._meaning.weight_V[related_V].sum()
        selection._take_minority()
        for _ in range(_MAX_VIEWPOINTS - len(selection.chosen)):
            selection._take_most_liked(brevity, min(least, _ENOUGH_SUPPORT))
        return selection

    def _take_most_liked(self, brevity: float, least_support: float = 0.0) -> None:
        """Take the passage that adds most of the liked meaning and wording."""
        nearest_V = self._similarity_PV[self.chosen].max(axis=0, initial=RELATED)
        near_R = self._similarity_R >= nearest_V[self._voice_R]
        is_common_P = self._summed(near_R) >= max(2, _COMMON * len(nearest_V))
        is_liked_P = self._summed(near_R * self._meaning.weight_V[self._voice_R]) >= least_support
        open_O = np.flatnonzero(self._open_P & (is_liked_P | is_common_P))
        added_OV = self._cover_PV[open_O]
        added_OV -= self._covered_V
        meant_O = np.maximum(added_OV, 0, out=added_OV) @ self._meaning.weight_V.astype(np.float32)
        worded_O = self._wording.gains()[open_O]
        gain_O = (meant_O + _WORDING_WEIGHT * worded_O) * (self._appeal_P * self._standing_P)[
            open_O
        ]
        if len(open_O):
            best = (gain_O / self._cost_P[open_O] ** brevity).argmax()
            self.worth += gain_O[best]
            self._take(int(open_O[best]))

    def _take_minority(self) -> None:
        if not (self.chosen and self._meaning.likes_V.any()):
            return
        share_V, leading_V = self._meaning.share_V, self._similarity_PV[self.chosen[0]]
        voices = len(share_V)
        few_likes_V = share_V < _FEW_LIKES / voices
        near_R, share_R = self._similarity_R > leading_V[self._voice_R], share_V[self._voice_R]
        # A large group may hold a few liked comments, on its subject but of the other side.
        near_share_P = self._summed(near_R) / voices
        is_large_P = (near_share_P >= LARGE_MINORITY) & (
            self._summed(near_R * share_R) < near_share_P / 2
        )
        sharing_R = near_R & (few_likes_V[self._voice_R] | ~is_large_P[self._passage_R])
        counts_P, shares_P = self._summed(sharing_R).astype(int), self._summed(sharing_R * share_R)
        eligible_P = self._open_P & few_likes_V[self._own_P]
        for index in np.argsort(-counts_P * self._appeal_P**2, kind="stable").tolist():
            if eligible_P[index] and is_minority(counts_P[index], voices, shares_P[index]):
                self._take(index)
                sharing = self._voice_R[sharing_R & (self._passage_R == index)]
                self._open_P &= ~np.isin(self._own_P, sharing)
                return

    def _summed(self, values_R: NDArray[Any]) -> NDArray[Any]:
        """For each passage."""
        return np.add.reduceat(values_R, self._first_P, dtype=float)

    def _take(self, index: int) -> None:
        self.chosen = [*self.chosen, index]
        self._words -= self._cost_P[index]
        self._covered_V = np.maximum(self._covered_V, self._cover_PV[index])
        self._wording.add(index)
        self._open_P = self._open_P & (
            (self._own_P != self._own_P[index])
            & (self._passage_PD @ self._passage_PD[index] < _REDUNDANT)
            & (self._cost_P <= self._words)
        )
