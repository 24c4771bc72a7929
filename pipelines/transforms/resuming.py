"""Take over the titles that wait in a savepoint of format 1."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.coders import StrUtf8Coder
from apache_beam.transforms.timeutil import TimeDomain
from apache_beam.transforms.userstate import BagStateSpec, TimerSpec, on_timer

from gistline.pipelines.core.parsing import IssueVersion
from gistline.pipelines.storage.state.issues import decode_version

_ASK = TimerSpec("ask", TimeDomain.REAL_TIME)
_TIMER = beam.DoFn.TimerParam(_ASK)
_JOBS = beam.DoFn.StateParam(BagStateSpec("jobs", StrUtf8Coder()))


class Resumed(NamedTuple):
    """A version that has its revision already, and only lacks its title."""

    version: IssueVersion
    revision: int


class ResumeFormat1(beam.DoFn):
    """There, the versions that wait are in a step of their own, by shard.

    This takes that step's place and hands them on as `(issue id, [Resumed])`. It gets no input,
    but Beam restores state only to a step that has one.
    """

    def process(self, element: tuple[int, str], jobs: Any = _JOBS, timer: Any = _TIMER) -> None:
        jobs.add(element[1])
        timer.set(time.time())

    @on_timer(_ASK)  # type: ignore[untyped-decorator]
    def wake(self, jobs: Any = _JOBS) -> Iterator[Any]:
        for stored in jobs.read():
            revision, _, encoded = stored.partition(" ")
            version = decode_version(encoded)
            yield version.issue.id, [Resumed(version, int(revision))]
        jobs.clear()
