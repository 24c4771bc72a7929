"""Steer a beam search towards the words that the ranker expects in the title.

The ranker can only choose among what the search finds. Steered, three beams find better titles
than eight do unsteered.
"""

import math
from collections.abc import Callable, Mapping, Sequence

_STRENGTH = 3.0  # In log-probability. More gains ROUGE-1, but forces words in against the sense.
_BREAK_EVEN = 0.16  # A word with less chance than this lowers the F1 that a title can expect.
_WASTED = -_STRENGTH * _BREAK_EVEN
_SPACE = "Ġ"  # As byte-level tokens spell it.
_SHORT = 2  # So few small letters are a word of their own, and not the start of one.


class Steering:
    """One body's `Rewards`. A word is rewarded at its first token, and only once in a title."""

    def __init__(self, salience: Mapping[str, float], piece_of: Callable[[int], str]) -> None:
        self._salience = salience
        self._piece_of = piece_of
        self._known: dict[int, tuple[str, float]] = {}

    def __call__(self, written: Sequence[int], choices: Sequence[int]) -> list[float]:
        used = {self._word(token)[0] for token in written}
        words = map(self._word, choices)
        return [_WASTED if reward and word in used else reward for word, reward in words]

    def _word(self, token: int) -> tuple[str, float]:
        if token not in self._known:
            piece = self._piece_of(token)
            letters = piece.removeprefix(_SPACE)
            self._known[token] = letters.lower(), self._reward(letters, piece != letters)
        return self._known[token]

    def _reward(self, letters: str, starts_word: bool) -> float:
        word = letters.lower()
        if word in self._salience:
            odds = self._salience[word]
        elif not (starts_word and word.isascii() and word.isalnum()):
            return 0.0
        elif len(word) <= _SHORT and letters.islower():
            return _WASTED
        else:
            begun = (x for whole, x in self._salience.items() if whole.startswith(word))
            odds = max(begun, default=-math.inf)
        return _WASTED + _STRENGTH * (1 + math.tanh(odds / 2)) / 2
