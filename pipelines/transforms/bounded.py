"""The step per key when all its events are at hand: in a bounded pipeline, or in one window.

No state outlives the group. It travels with its job through `Infer`, and meets the reply after it.
"""

import time
from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

import apache_beam as beam

from gistline.pipelines.core.fold import MISDATED, as_rows, from_rows, merge
from gistline.pipelines.core.issue_rules import IssueRules
from gistline.pipelines.core.memory import MemoryIssue, MemoryThread
from gistline.pipelines.core.thread_rules import ThreadRules
from gistline.pipelines.transforms.inference import Infer, JobHandler
from gistline.pipelines.transforms.parse import by_issue


class StepOnce(beam.PTransform):
    """From `ParsedChunk`s to the effects of their issues, or of their threads."""

    def __init__(self, rules: IssueRules | ThreadRules, handler: JobHandler) -> None:
        super().__init__()
        self._rules = rules
        self._handler = handler

    def expand(self, parsed: Any) -> Any:
        is_issues = isinstance(self._rules, IssueRules)
        keyed, step = (by_issue, _step_issue) if is_issues else (_by_thread, _step_thread)
        stepped = (
            parsed
            | "By key" >> beam.FlatMap(keyed).with_output_types(tuple[str, Any])
            | beam.GroupByKey()
            | "Step" >> beam.Map(step, self._rules).with_output_types(Any)
        )
        answered = (
            stepped
            | "Jobs" >> beam.FlatMap(_jobs).with_output_types(Any)
            | Infer(self._handler)
            | "Reply" >> beam.FlatMap(_on_reply, self._rules).with_output_types(Any)
        )
        at_once = stepped | "At once" >> beam.FlatMap(_effects).with_output_types(Any)
        return (at_once, answered) | beam.Flatten()


def _by_thread(parsed: Any) -> Any:
    return [(thread_id, as_rows(facts)) for thread_id, facts in parsed.threads.items()]


def _step_issue(group: tuple[str, Iterable[Any]], rules: Any) -> Any:
    """Beam keeps no order, so that of versions with the same time is by their content."""
    state, effects, now = MemoryIssue(), [], time.time()
    versions = (version for own in group[1] for version in own)
    for version in sorted(versions, key=lambda v: (v.time != MISDATED, v.time, repr(v.issue))):
        effects += rules.on_version(state, version, now, newest_only=True)
    jobs = [rules.job(state.header, version, n) for n, (version, _) in state.waiting.items()]
    return effects, state, jobs


def _step_thread(group: tuple[str, Iterable[Any]], rules: Any) -> Any:
    state, now = MemoryThread(group[0]), time.time()
    effects = rules.on_facts(state, merge(map(from_rows, group[1])), now)
    effects += rules.on_due(state, now, exact=True)
    return effects, state, [rules.job(state, None)] if state.header.ask_at else []


def _effects(stepped: Any) -> Any:
    return stepped[0]


def _jobs(stepped: Any) -> Any:
    _, state, jobs = stepped
    return [((state, job), job) for job in jobs]


def _on_reply(outcome: Any, rules: Any) -> Iterator[Any]:
    if outcome.error:
        raise outcome.error  # With no state to wait in, the runner must try the bundle again.
    state, job = deepcopy(outcome.tag)  # A step must leave its input as it is.
    times = () if isinstance(rules, IssueRules) else (time.time(),) * 2
    yield from rules.on_reply(state, job, outcome.result, *times)
