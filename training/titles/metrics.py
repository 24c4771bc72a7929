"""ROUGE and BLEU of titles, in percent."""

from collections.abc import Sequence
from statistics import fmean

from rouge_score.rouge_scorer import RougeScorer
from rouge_score.tokenizers import DefaultTokenizer
from sacrebleu import BLEU

ROUGES = ("rouge1", "rouge2", "rougeL")
_PARTS = {"": "fmeasure", "_precision": "precision", "_recall": "recall"}


def rouge_by_issue(titles: Sequence[str], references: Sequence[str]) -> dict[str, list[float]]:
    """By `rouge-score` with its default tokenizer and no stemming. A bare name is the F1."""
    scorer = RougeScorer(ROUGES, tokenizer=DefaultTokenizer(use_stemmer=False))
    scores = [scorer.score(ref, title) for title, ref in zip(titles, references, strict=True)]
    return {
        name + suffix: [100 * getattr(score[name], part) for score in scores]
        for suffix, part in _PARTS.items()
        for name in ROUGES
    }


def averaged_bleu(titles: Sequence[str], references: Sequence[str]) -> float:
    """The mean of corpus BLEU-1 to BLEU-4, by sacreBLEU on lower-cased text with no smoothing."""
    return fmean(
        BLEU(lowercase=True, force=True, smooth_method="none", max_ngram_order=order)
        .corpus_score(titles, [references])
        .score
        for order in (1, 2, 3, 4)
    )
