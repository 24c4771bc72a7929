"""`python -m gistline.training.titles.stock_phrases FILE...` learns the phrases of templates."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from gistline.model_server.titles.preparing import logs, markup
from gistline.model_server.titles.preparing.stock_phrases import FILE, PHRASE_WORDS, phrases_of
from gistline.pipelines.sources.locations import find_files
from gistline.training.titles.issues import TitledIssue, read_titled_issues

_ISSUES_PER_PROJECT = 400
_LEAST_ISSUES = 8
_LEAST_SHARE = 0.05  # Of a project's issues.
_LEAST_PROJECTS = 4
_PLAIN_SHARE = 0.7  # Of a line's words. The others are names, numbers and code.


def stock_lines(issues: Iterable[TitledIssue]) -> set[str]:
    """Lines of prose that many of one project's issues have, or issues of several projects."""
    lines: dict[str | None, Counter[str]] = defaultdict(Counter)
    sizes, seen = Counter[str | None](), set[str]()
    for issue in issues:
        if sizes[issue.project] < _ISSUES_PER_PROJECT and issue.body not in seen:
            seen.add(issue.body)
            sizes[issue.project] += 1
            lines[issue.project].update(set(_prose(issue.body)))
    projects = Counter(line for own in lines.values() for line in own)
    return {
        line
        for project, own in lines.items()
        for line, count in own.items()
        if count >= max(_LEAST_ISSUES, _LEAST_SHARE * sizes[project])
        or projects[line] >= _LEAST_PROJECTS
    }


def _prose(body: str) -> Iterator[str]:
    """With what stands in HTML comments, since other projects have the same words in the open."""
    for kind, text, _ in markup.parse(body.replace("<!--", "").replace("-->", "")):
        words = text.split()
        plain = sum(word.strip(".,:?()").isalpha() for word in words)
        is_prose = kind != "code" and plain >= max(PHRASE_WORDS, _PLAIN_SHARE * len(words))
        if is_prose and not logs.is_log(text) and not logs.severity(text):
            yield text


if __name__ == "__main__":
    found = stock_lines(read_titled_issues(find_files(sys.argv[1:])))
    np.save(FILE, np.unique([p for line in found for p in phrases_of(line)]).astype("u4"))
