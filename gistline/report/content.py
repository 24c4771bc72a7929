"""Gather what the report shows. Deleted text that still awaits its purge is left out."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from gistline.pipelines.storage.folder import Folder
from gistline.report.history import History

MAX_ROWS = 200_000
"""Of each table. A browser cannot hold many more."""

_REJECTS_PER_CAUSE = 200
_PAYLOAD_CHARACTERS = 600
_SEVERITY = {"missing": 12, "vague": 4, "too short": 3, "unrelated to the body": 3, "too long": 1}
_OTHER_SEVERITY = 2
_TITLE_COLUMNS = (
    *("issue_id", "project", "url", "original_title", "title_problems"),
    *("title", "alternatives", "confidence", "reason", "trust", "advice"),
)

Row = dict[str, Any]


class Content:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._erasures, skips = folder.erasures(), folder.skips()
        self._counts: Counter[str] = Counter()
        self._skips = Counter({("Record", reason): count for reason, count in skips.items()})
        self._models: set[str] = set()

    def sections(self) -> Iterator[tuple[str, Any]]:
        yield "titles", self._titles()
        yield "threads", self._threads()
        yield "rejects", self._rejects()
        skips = [[*key, count] for key, count in self._skips.most_common()]
        yield "about", {"counts": self._counts, "skips": skips, "models": sorted(self._models)}

    def _titles(self) -> list[list[Any]]:
        """The worst first."""
        rows = self._counted("titles", "Issue", self._folder.current_rows("titles"))
        return heapq.nlargest(MAX_ROWS, ([r[c] for c in _TITLE_COLUMNS] for r in rows), _badness)

    def _threads(self) -> list[Row]:
        """The most liked first."""
        histories: dict[str, History] = defaultdict(History)
        for row in self._folder.history("summaries", self._erasures):
            histories[row["thread_id"]].add(row)
        rows = self._counted("threads", "Thread", (h.current for h in histories.values()))
        shown = heapq.nlargest(MAX_ROWS, rows, lambda row: row["total_likes"])
        return [row | histories[row["thread_id"]].past() for row in shown]

    def _rejects(self) -> list[Row]:
        groups: dict[str, Row] = {}
        for row in self._folder.history("rejects", self._erasures):
            cause = row["cause"]
            group = groups.setdefault(cause, {"cause": cause, "count": 0, "examples": []})
            group["count"] += 1
            self._counts["rejects"] += 1
            if group["count"] <= _REJECTS_PER_CAUSE:
                payload = row["payload"][:_PAYLOAD_CHARACTERS]
                group["examples"].append([row["origin"], row["reason"], payload])
        return sorted(groups.values(), key=lambda group: -group["count"])

    def _counted(self, section: str, noun: str, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            if row["status"] != "ok":
                self._skips[noun, row["reason"] or row["status"]] += 1
            if row["status"] != "deleted":
                self._counts[section] += 1
                self._counts["poor"] += bool(row.get("title_problems"))
                self._models.update(filter(None, [row["model"]]))
                yield row


def _badness(values: list[Any]) -> tuple[bool, int, float]:
    """Among poor titles, those that have a suggestion to take come first."""
    row = dict(zip(_TITLE_COLUMNS, values, strict=True))
    severity = sum(_SEVERITY.get(problem, _OTHER_SEVERITY) for problem in row["title_problems"])
    return bool(severity and row["title"]), severity, row["trust"] or row["confidence"] or 0.0
