"""Score title models through the engine that serves them."""

import logging
from pathlib import Path
from statistics import fmean

from rouge_score.rouge_scorer import RougeScorer
from rouge_score.tokenizers import DefaultTokenizer

from model_server.engines import load_engine
from schemas.errors import GistlineError
from schemas.inference import TitleReply, TitleRequest
from training.titles.pairs import read_titled_issues

log = logging.getLogger(__name__)

_METRICS = ("rouge1", "rouge2", "rougeL")
_ISSUES_PER_CALL = 128


def rouge(titles: list[str], references: list[str]) -> dict[str, float]:
    """Mean F1 in percent, by `rouge-score` with its default tokenizer and no stemming."""
    scorer = RougeScorer(_METRICS, tokenizer=DefaultTokenizer(use_stemmer=False))
    scores = [scorer.score(ref, title) for title, ref in zip(titles, references, strict=True)]
    return {name: round(100 * fmean(s[name].fmeasure for s in scores), 2) for name in _METRICS}


def evaluate_titles(files: list[Path], models: list[Path]) -> list[dict[str, object]]:
    """One row of scores a model. An issue that gets no title scores 0."""
    issues = read_titled_issues(files)
    if not issues:
        raise GistlineError("No issue in the input has a title to compare with.")
    requests = [TitleRequest(body=issue.body or "").model_dump_json().encode() for issue in issues]
    rows: list[dict[str, object]] = []
    for folder in models:
        engine = load_engine(folder)
        titles: list[str] = []
        for start in range(0, len(requests), _ISSUES_PER_CALL):
            answers = engine.answer(requests[start : start + _ISSUES_PER_CALL])
            titles += [TitleReply.model_validate_json(answer).title or "" for answer in answers]
            log.info("%s: %d of %d titles written.", engine.label, len(titles), len(issues))
        scores = rouge(titles, [issue.title or "" for issue in issues])
        rows.append(
            {"model": engine.label, "issues": len(issues), "skipped": titles.count("")} | scores
        )
    return rows
