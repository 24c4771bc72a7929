"""One body's beam search. The network is not here, so this is plain Python."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

Tokens = tuple[int, ...]

# The three below are differences of log-probability.
_MARGIN = 5.0  # A text that is so far behind the best of its length is dropped.
_SLACK = 1.5  # A text may end so far behind the last beam, which costs no work.
_HOPELESS = 4.0  # A beam so far behind a text that has ended is dropped.
_ENDINGS = 8

_JOINT = 3  # Tokens that two texts must share where they are spliced.
_LONGEST_DETOUR = 2  # More tokens before a joint tend to be a clause of their own.
_SPLICES = 16


class Rules(NamedTuple):
    beams: int
    min_tokens: int
    max_tokens: int
    no_repeat: int
    end: int
    prunes: bool = False
    """Drop the beams that are far behind."""


class Beam(NamedTuple):
    likelihood: float
    """The sum of its tokens' log-probabilities."""
    tokens: Tokens
    parent: int = 0
    """Which of the step before's beams it goes on from."""


class Search:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._openings: dict[Tokens, float] = {}  # Also those that found no room among the beams.
        self.live = [Beam(0.0, ())]
        self.ended: list[Beam] = []

    def advance(
        self, likelihoods: Sequence[Sequence[float]], tokens: Sequence[Sequence[int]]
    ) -> None:
        """Take each live beam's best next tokens."""
        rules, endings = self._rules, max(_ENDINGS, self._rules.beams)
        offers = [
            Beam(beam.likelihood + likelihood, (*beam.tokens, token), parent)
            for parent, beam in enumerate(self.live)
            for likelihood, token in zip(likelihoods[parent], tokens[parent], strict=True)
            if self._allows(beam.tokens, token)
        ]
        offers.sort(reverse=True)
        self._openings |= {o.tokens: o.likelihood for o in offers if o.tokens[-1] != rules.end}
        self.live, floor = [], -float("inf")
        if offers and rules.prunes:
            floor = offers[0].likelihood - _MARGIN
        for offer in offers:
            room = min(rules.beams, endings - len(self.ended)) - len(self.live)
            if offer.likelihood < floor or (room <= 0 and not self.live):
                break
            if offer.tokens[-1] == rules.end:
                self.ended.append(Beam(offer.likelihood, offer.tokens[:-1]))
            elif room > 0:
                self.live.append(offer)
                if room == 1:
                    floor = max(floor, offer.likelihood - _SLACK * rules.prunes)
        if self.ended and rules.prunes:
            best = max(self.ended).likelihood
            self.live = [beam for beam in self.live if beam.likelihood > best - _HOPELESS]

    def splices(self) -> list[Beam]:
        """More texts for no more work: one's opening, and another's rest from where the two meet.

        The network has not read them whole, so their likelihoods are estimates.
        """
        meeting, ended = defaultdict(list), {beam.tokens for beam in self.ended}
        for opening in self._openings:
            meeting[opening[-_JOINT:]].append(opening)
        found: dict[Tokens, float] = {}
        for likelihood, tokens, _ in self.ended:
            for cut in range(_JOINT, len(tokens) + 1):
                rest = likelihood - self._openings[tokens[:cut]]
                for opening in meeting[tokens[cut - _JOINT : cut]]:
                    text, estimate = opening + tokens[cut:], self._openings[opening] + rest
                    if len(opening) <= cut + _LONGEST_DETOUR and text not in ended:
                        found[text] = max(estimate, found.get(text, estimate))
        floor = max(self.ended).likelihood - _MARGIN if self.ended else 0
        fair = (Beam(x, text) for text, x in found.items() if len(text) >= self._rules.min_tokens)
        return sorted((beam for beam in fair if beam.likelihood > floor), reverse=True)[:_SPLICES]

    def _allows(self, tokens: Tokens, token: int) -> bool:
        rules = self._rules
        if token == rules.end:
            return len(tokens) >= rules.min_tokens
        if len(tokens) >= rules.max_tokens:
            return False
        if not rules.no_repeat or token not in tokens:
            return True
        run = (*tokens, token)[-rules.no_repeat :]
        return all(tokens[at : at + rules.no_repeat] != run for at in range(len(tokens)))
