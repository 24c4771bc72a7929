"""Batched beam search. The decoder's cache spares it from reading a token twice."""

from collections.abc import Container, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from gistline.model_server.design import Search
from gistline.model_server.networks.seq2seq import Seq2Seq, Weights


class Hypothesis(NamedTuple):
    tokens: list[int]
    """Without the tokens that start and end it."""
    score: float
    """The mean log-probability of its tokens and its end."""


@torch.inference_mode()
def beam_search(
    network: Seq2Seq,
    sources: Sequence[list[int]],
    search: Search,
    max_tokens: int,
    *,
    weights: Weights = None,
    word_starts: Container[int] | None = None,
) -> list[list[Hypothesis]]:
    """For each source, best first, the first `search.beams` texts to end within `max_tokens`.

    With `search.until_best_ends` they are the best of those that end no later than the best beam,
    and the limit ends a text too. Given the tokens that start words, repeats count in words.
    """
    vocabulary, device, beams = network.vocabulary, network.device, search.beams
    examples, rows = len(sources), len(sources) * beams
    first_rows_B1 = torch.arange(0, rows, beams, device=device)[:, None]
    scores_BK = torch.full((examples, beams), -torch.inf, device=device)
    scores_BK[:, 0] = 0  # The beams start alike, so only one of them is live.
    fed_RT = torch.tensor(vocabulary.prefix, device=device).repeat(rows, 1)
    written_RT = fed_RT[:, :0]
    ended: list[list[Hypothesis]] = [[] for _ in sources]
    done = [False] * examples

    with network.autocast():
        decoding = network.start(sources, beams, weights)
        tokens_C, columns_V, _ = decoding.columns
        end = int(columns_V[vocabulary.end])
        never = {vocabulary.padding, vocabulary.unknown, *vocabulary.prefix} - {vocabulary.end}
        for length in range(max_tokens + 1):
            last_RT = torch.zeros_like(fed_RT, dtype=torch.bool)
            last_RT[:, -1] = True
            log_probs_RV, _ = network.advance(decoding, fed_RT, last_RT)
            log_probs_RV[:, columns_V[list(never)]] = -torch.inf
            if length < search.min_tokens:
                log_probs_RV[:, end] = -torch.inf
            if word_starts is None:
                rows_N, repeats_N = _token_repeats(written_RT, search.no_repeat)
            else:
                rows_N, repeats_N = _word_repeats(written_RT, search.no_repeat, word_starts)
            log_probs_RV[rows_N, columns_V[repeats_N]] = -torch.inf
            totals_BKV = scores_BK[..., None] + log_probs_RV.view(examples, beams, -1)

            # A text ends if its end is among its example's best continuations.
            endings_BK = totals_BKV[..., end].clone()
            totals_BKV[..., end] = -torch.inf
            scores_BK, choices_BK = totals_BKV.flatten(1).topk(beams)
            bar_B1 = torch.cat([scores_BK, endings_BK], 1).topk(beams).values[:, -1:]
            ends_BK = (endings_BK >= bar_B1) & endings_BK.isfinite()
            if search.until_best_ends and length == max_tokens:
                ends_BK = endings_BK.isfinite()
            for example, beam in ends_BK.nonzero().tolist():
                if not done[example]:
                    tokens = written_RT[example * beams + beam].tolist()
                    score = endings_BK[example, beam].item() / (length + 1)
                    ended[example].append(Hypothesis(tokens, score))
            enough = [len(found) >= beams for found in ended]
            if search.until_best_ends:
                enough = (endings_BK.amax(1) >= scores_BK[:, 0]).tolist()
            if all(done := [before or now for before, now in zip(done, enough, strict=True)]):
                break

            rows_R = (first_rows_B1 + choices_BK // totals_BKV.shape[-1]).flatten()
            fed_RT = tokens_C[choices_BK % totals_BKV.shape[-1]].view(rows, 1)
            written_RT = torch.cat([written_RT[rows_R], fed_RT], 1)
            decoding.select(rows_R)
    return [sorted(found, key=lambda h: -h.score)[:beams] for found in ended]


def _token_repeats(written_RT: Tensor, run: int) -> tuple[Tensor, Tensor]:
    """Rows, and for each a token that would repeat a run of its tokens."""
    if not 0 < run <= (length := written_RT.shape[1]):
        return written_RT.new_empty(0), written_RT.new_empty(0)
    runs = written_RT.unfold(1, run, 1)
    rows_N, places_N = (
        (runs[..., :-1] == written_RT[:, None, length - run + 1 :]).all(-1).nonzero().T
    )
    return rows_N, runs[rows_N, places_N, -1]


def _word_repeats(
    written_RT: Tensor, run: int, word_starts: Container[int]
) -> tuple[Tensor, Tensor]:
    """Where the last words came before, the word that followed them cannot start again."""
    rows, repeats = [], []
    for row, tokens in enumerate(written_RT.tolist() if run else []):
        words: list[list[int]] = []
        for token in tokens:
            if token in word_starts or not words:
                words.append([])
            words[-1].append(token)
        last = words[len(words) - run + 1 :]
        for end in range(run - 1, len(words)):
            if words[end - run + 1 : end] == last:
                rows.append(row)
                repeats.append(words[end][0])
    return written_RT.new_tensor(rows), written_RT.new_tensor(repeats)
