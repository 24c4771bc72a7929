"""A short run of the fuzzer, and what longer ones have found."""

from itertools import islice

from gistline.schemas.events import Issue
from gistline.schemas.parsing import parse_issue, parse_object
from tests.growth.fuzzing import feed, inputs
from tests.pipelines.core.test_changes import parsed, wrapped


def test_no_changed_sample_raises():
    failures = []
    for content, rules in islice(inputs(seed=0), 250):
        try:
            feed(content, rules)
        except Exception as error:
            failures.append((error, content[:200]))
    assert failures == []


def test_a_key_may_hold_half_a_character():
    assert parse_issue(parse_object(rb'{"id": 1, "body": "a", "\ud800": 1}')) == Issue("1", "a")


def test_a_change_may_have_a_type_beside_its_row():
    change = wrapped("d", {"thread_id": "t", "comment_id": 1}) | {"type": "x"}
    chunk = parsed("threads", change, rules=["type=op", "types.delete=d"])
    assert [fact.value for fact in chunk.threads["t"].values()] == [None]
