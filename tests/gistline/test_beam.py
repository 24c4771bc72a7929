"""The transforms in a user's own pipeline. `test_agreement.py` has their rules."""

from datetime import UTC, datetime

import apache_beam as beam
import pytest
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms.window import FixedWindows, TimestampedValue
from apache_beam.utils.timestamp import Timestamp

from gistline import GistlineError
from gistline.beam import SuggestTitles, SummarizeThreads
from tests.faults.fragile import lead_model
from tests.support import BODY, BUSES, SHOPS, comment, like


def test_triton_titles_the_issues_and_bad_elements_come_out_as_rejects(server):
    dated = {"id": 1, "body": BODY, "updated_at": datetime(2026, 1, 1, tzinfo=UTC)}
    with beam.Pipeline(FnApiRunner()) as pipeline:
        issues = pipeline | beam.Create([dated, b"{broken", {"id": 2}, {(1, 2): 3}])
        rows, rejects = issues | SuggestTitles(server=server).with_rejects()
        facts = rows | beam.Map(
            lambda r: (r["issue_id"], r["event_time"].year, "PDF" in r["title"])
        )
        assert_that(facts, equal_to([("1", 2026, True)]))
        causes = rejects | "Causes" >> beam.Map(lambda row: row["cause"])
        assert_that(causes, equal_to(["invalid JSON", "invalid JSON", "invalid field"]), "Rejects")


def test_each_window_gives_a_row_without_the_blocked_comments(tmp_path):
    events = [(0, comment(1, BUSES, 3)), (5, like(1, "a")), (9, comment(2, SHOPS))]
    late = beam.Row(id=3, text=BODY.encode(), likes=9, created_at=Timestamp(70))
    events += [(70, beam.Row(thread_id="t", comments=[late]))]
    summarize = SummarizeThreads(
        model=lead_model(tmp_path / "m", "threads"), blocked_words=["shops"]
    )
    with beam.Pipeline("BundleBasedDirectRunner") as pipeline:
        rows = (
            pipeline
            | beam.Create(events)
            | beam.MapTuple(lambda second, event: TimestampedValue(event, second))
            | beam.WindowInto(FixedWindows(60))
            | summarize
            | beam.Map(lambda row: (row["total_likes"], row["summary"]))
        )
        assert_that(rows, equal_to([(4, BUSES), (9, BODY)]))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: SuggestTitles(quality="superb"), "quality: "),
        (lambda: SuggestTitles(model="no/such/folder"), "is not a model folder"),
        (lambda: SummarizeThreads(max_words=1), "max_words: "),
        (lambda: SummarizeThreads(blocked_words="idiot"), "not one string"),
    ],
)
def test_a_bad_option_is_refused_before_any_worker_starts(make, message):
    with pytest.raises(GistlineError, match=message):
        make()
