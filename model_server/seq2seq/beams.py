"""One body's beam search. The network is not here, so this is plain Python."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

Tokens = tuple[int, ...]
Rewards = Callable[[Tokens, Sequence[int]], Sequence[float]]
"""For a text and its possible next tokens, what each adds to its merit besides its likelihood."""

# The three below are differences of merit.
_MARGIN = 5.0  # A text that is so far behind the best of its length is dropped.
_SLACK = 1.5  # A text may end so far behind the last beam, which costs no work.
_HOPELESS = 4.0  # A beam so far behind a text that has ended is dropped.
_ENDINGS = 8


class Rules(NamedTuple):
    beams: int
    min_tokens: int
    max_tokens: int
    no_repeat: int
    end: int
    prunes: bool = False
    """Drop the beams that are far behind."""


class Beam(NamedTuple):
    merit: float
    """Its likelihood and its rewards. Beams compete by this."""
    likelihood: float
    """The sum of its tokens' log-probabilities."""
    tokens: Tokens
    parent: int = 0
    """Which of the step before's beams it goes on from."""


def no_rewards(_: Tokens, choices: Sequence[int]) -> list[float]:
    return [0.0] * len(choices)


class Search:
    def __init__(self, rules: Rules, rewards: Rewards = no_rewards) -> None:
        self._rules = rules
        self._rewards = rewards
        self.live = [Beam(0.0, 0.0, ())]
        self.ended: list[Beam] = []

    def advance(
        self, likelihoods: Sequence[Sequence[float]], tokens: Sequence[Sequence[int]]
    ) -> None:
        """Take each live beam's best next tokens."""
        rules, endings = self._rules, max(_ENDINGS, 2 * self._rules.beams)
        offers = sorted(self._offers(likelihoods, tokens), reverse=True)
        self.live, floor = [], -float("inf")
        if offers and rules.prunes:
            floor = offers[0].merit - _MARGIN
        for offer in offers:
            room = min(rules.beams, endings - len(self.ended)) - len(self.live)
            if offer.merit < floor or (room <= 0 and not self.live):
                break
            if offer.tokens[-1] == rules.end:
                self.ended.append(offer._replace(tokens=offer.tokens[:-1]))
            elif room > 0:
                self.live.append(offer)
                if room == 1:
                    floor = max(floor, offer.merit - _SLACK * rules.prunes)
        if self.ended and rules.prunes:
            best = max(self.ended).merit
            self.live = [beam for beam in self.live if beam.merit > best - _HOPELESS]

    def _offers(
        self, likelihoods: Sequence[Sequence[float]], tokens: Sequence[Sequence[int]]
    ) -> Iterator[Beam]:
        for parent, (merit, likelihood, written, _) in enumerate(self.live):
            rewards = self._rewards(written, tokens[parent])
            for x, reward, token in zip(likelihoods[parent], rewards, tokens[parent], strict=True):
                if self._allows(written, token):
                    yield Beam(merit + x + reward, likelihood + x, (*written, token), parent)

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
