"""The thesis's metrics (its section 3.4), and ROUGE against the summaries that people wrote."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean

from rouge_score.rouge_scorer import RougeScorer
from rouge_score.tokenizers import DefaultTokenizer

from gistline.model_server.escapes import normalized
from gistline.training.threads.reading import StoredThread

ROUGES = ("rouge1", "rouge2", "rougeL")

_SMOOTHING = 0.01  # Added to each comment's ROUGE, whose logarithm must exist.
_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"
_TOKEN = re.compile(f"[{_UNSPACED}]|(?:(?![{_UNSPACED}_])[\\w\u0900-\u0963\u0e31-\u0e4e])+")
_STEMMING = DefaultTokenizer(use_stemmer=True)


class UnicodeTokenizer:
    """Words of any script; each character in Chinese and Japanese. ASCII words are stemmed."""

    def tokenize(self, text: str) -> tuple[str, ...]:
        return _tokens(text)


_UNIGRAMS = RougeScorer(["rouge1"], tokenizer=UnicodeTokenizer())
_ALL = RougeScorer(ROUGES, tokenizer=UnicodeTokenizer())


def score_summary(summary: str, stored: StoredThread) -> dict[str, float]:
    """Each metric that the thread allows. ROUGE against references is in percent."""
    thread = stored.thread
    against = [_UNIGRAMS.score(comment.text, summary)["rouge1"] for comment in thread.comments]
    shares = like_shares([comment.likes for comment in thread.comments])
    scores = {
        "weighted_recall": math.fsum(s * r.recall for s, r in zip(shares, against, strict=True)),
        "xent_rouge": cross_entropy(shares, [rouge.fmeasure + _SMOOTHING for rouge in against]),
    }
    if thread.title:
        scores["title_rouge"] = _UNIGRAMS.score(thread.title, summary)["rouge1"].recall
    if found := [_ALL.score(reference, summary) for reference in stored.notes.references]:
        scores |= {name: 100 * fmean(each[name].fmeasure for each in found) for name in ROUGES}
    return scores


def like_shares(likes: Sequence[int]) -> list[float]:
    """A negative count is none. With no likes at all, the shares are equal."""
    counts = [max(0, count) for count in likes]
    total = sum(counts)
    return [count / total if total else 1 / len(counts) for count in counts]


def cross_entropy(shares: Sequence[float], scores: Sequence[float]) -> float:
    """In nats, of the scores as a distribution."""
    total = math.fsum(scores)
    return -math.fsum(p * math.log(q / total) for p, q in zip(shares, scores, strict=True))


@lru_cache(maxsize=50_000)
def _tokens(text: str) -> tuple[str, ...]:
    return tuple(map(_stem, _TOKEN.findall(normalized("NFKC", text).casefold())))


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    return str(_STEMMING.tokenize(word)[0]) if word.isascii() else word
