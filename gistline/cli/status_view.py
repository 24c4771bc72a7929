"""Draw a stream's status in a terminal."""

import json
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from gistline.pipelines.streaming.status import Status, read_status
from gistline.pipelines.tables.lock import is_locked

_SECONDS_BETWEEN_VIEWS = 1.0
_VIEWS_PER_RATE = 5


def show(folder: Path, *, as_json: bool) -> bool:
    """Returns whether the stream is healthy."""
    status = _read(folder)
    problem = status.problem(time.time())
    if as_json:
        facts = {"healthy": problem is None, "problem": problem, **status.model_dump()}
        print(json.dumps(facts), flush=True)
    else:
        Console().print(_view(status, None))
    return problem is None


def watch(folder: Path, *, as_json: bool) -> None:
    """Until Ctrl-C. Into a pipe, it prints one view after the other."""
    with suppress(KeyboardInterrupt):
        while as_json or not Console().is_terminal:
            show(folder, as_json=as_json)
            time.sleep(_SECONDS_BETWEEN_VIEWS)
        recent = [_read(folder)]
        with Live(auto_refresh=False) as live:
            while True:
                recent = [*recent[-_VIEWS_PER_RATE:], _read(folder)]
                live.update(_view(recent[-1], recent[0]), refresh=True)
                time.sleep(_SECONDS_BETWEEN_VIEWS)


def _read(folder: Path) -> Status:
    """A stream that was killed could not say so, but it no longer holds the lock."""
    status = read_status(folder)
    return status if is_locked(folder) else status.model_copy(update={"state": "stopped"})


def _view(status: Status, earlier: Status | None) -> Group:
    now = time.time()
    problem = status.problem(now)
    facts = Table.grid(padding=(0, 2))
    lag = (f"{topic} {sum(partitions.values()):,}" for topic, partitions in status.lag.items())
    for label, value in {
        "Started": f"{_age(now - status.started_at)} ago",
        "Last commit": f"{_age(now - status.committed_at)} ago",
        "Events": f"{status.records:,}{_rate(status, earlier)}",
        "Lag": ", ".join(lag) or "no topic yet",
        "Rejects": _by_reason(status.rejects),
        "Skips": _by_reason(status.skips),
        "To publish": status.unpublished_rows and f"{status.unpublished_rows:,} rows",
        "To purge": status.unpurged_since
        and f"deletions of the last {_age(now - status.unpurged_since)}",
    }.items():
        if value:
            facts.add_row(Text(label, "bold"), Text(str(value)))

    models = Table("", box=None, pad_edge=False)
    for heading in ("Rows", "Waiting", "Behind by", "Calls", "Failed", "Mean call"):
        models.add_column(heading, justify="right")
    for name, model in zip(("titles", "summaries"), status.models.values(), strict=True):
        models.add_row(
            name,
            f"{status.rows[name]:,}",
            f"{model.waiting:,}",
            _age(now - (model.behind_since or now)),
            f"{model.calls:,}",
            f"{model.failed_calls:,}",
            f"{model.seconds / max(1, model.calls):.2f} s",
        )
    troubles = [
        Text(f"For {_age(now - trouble.since)}: {trouble.message}", "yellow")
        for trouble in status.troubles.values()
        if status.state == "running" and trouble.message not in (problem or "")
    ]
    headline = (
        Text(f"Not healthy. {problem}", "bold red") if problem else Text("Healthy", "bold green")
    )
    return Group(headline, *troubles, "", facts, "", models)


def _rate(status: Status, earlier: Status | None) -> str:
    if not earlier or earlier.started_at != status.started_at or earlier == status:
        return ""
    seconds = max(1e-3, status.updated_at - earlier.updated_at)
    return f", now {(status.records - earlier.records) / seconds:,.0f} a second"


def _by_reason(counts: Counter[str]) -> str:
    return ", ".join(f"{reason} {count:,}" for reason, count in (+counts).most_common()) or "none"


def _age(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(0, seconds):.0f} s"
