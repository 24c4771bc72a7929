"""The thesis's metrics for each test thread: the mean over its excerpts."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from statistics import fmean

from benchmarks.papers.thesis.systems import Summaries
from gistline.model_server.sentences import count_words, first_words
from gistline.training.threads.metrics import score_summary

XENT, RECALL, TITLE = "xent_rouge", "weighted_recall", "title_rouge"


class Scores:
    def __init__(self, summaries: Summaries) -> None:
        self.excerpts, self.drafts = summaries
        self._score = cache(lambda n, text: score_summary(text, self.excerpts[n].stored))

    def texts(self, system: str, *, headline: bool) -> list[str]:
        drafts = self.drafts[system]
        return [" ".join([d.title] * headline + d.comments).strip() for d in drafts]

    def by_excerpt(self, system: str, metric: str) -> list[float | None]:
        """Of all that it wrote. An excerpt with no headline has no score for that."""
        texts = self.texts(system, headline=True)
        return [self._score(n, text).get(metric) for n, text in enumerate(texts)]

    def as_written(self, system: str, metric: str) -> list[float]:
        return self._by_thread(self.by_excerpt(system, metric))

    def lead(self, ours: str, theirs: str, metric: str, test: str | None = None) -> list[float]:
        """Our score less theirs, for the comments that each wrote, cut to the shorter's length."""

        def difference(number: int, *texts: str) -> float:
            limit = min(map(count_words, texts))
            a, b = (self._score(number, first_words(text, limit))[metric] for text in texts)
            return a - b

        pairs = zip(*(self.texts(s, headline=False) for s in (ours, theirs)), strict=True)
        return self._by_thread((difference(n, *pair) for n, pair in enumerate(pairs)), test)

    def _by_thread(self, values: Iterable[float | None], test: str | None = None) -> list[float]:
        threads = defaultdict(list)
        for excerpt, value in zip(self.excerpts, values, strict=True):
            if value is not None and test in (None, excerpt.test):
                threads[excerpt.test, excerpt.stored.id].append(value)
        return [fmean(own) for own in threads.values()]
