"""Events in other shapes than ours: webhooks, and those of a field mapping."""

import pytest

from gistline.schemas.errors import BadRecordError, OtherEventError, UsageError
from gistline.schemas.events import Comment, Like
from gistline.schemas.mapping import FieldMapping
from gistline.schemas.parsing import parse_issue, parse_thread_events
from gistline.schemas.webhooks import is_webhook, issue_fields

HOOK = {
    "action": "edited",
    "issue": {"id": 991, "number": 5, "title": "Bug", "body": None, "html_url": "https://x.test/5"},
    "repository": {"full_name": "acme/notes"},
    "sender": {"login": "someone"},
}
RULES = ["type=kind", "thread_id=story.id", "comment_id=ids.0", "text=body", "like.event_id=uuid"]
TYPES = ["types.comment=posted", "types.like=up", "types.unlike=down"]


def mapped(fields, *rules):
    (event,) = parse_thread_events(FieldMapping([*RULES, *TYPES, *rules]).thread_event(fields))
    return event


def test_a_webhook_is_its_issue_under_the_project_and_number():
    issue = parse_issue(issue_fields(HOOK))
    assert (issue.id, issue.url, issue.deleted) == ("acme/notes#5", "https://x.test/5", False)
    assert parse_issue(issue_fields(HOOK | {"action": "deleted"})).deleted


def test_our_own_event_is_no_webhook_whatever_else_it_has():
    assert is_webhook(HOOK)
    assert not is_webhook({"id": 1, "body": "", "issue": {}})


@pytest.mark.parametrize(
    "payload",
    [
        HOOK | {"action": "deleted", "comment": {"body": "Me too"}},
        HOOK | {"issue": {"number": 5, "pull_request": {"url": "x"}}},
        {"zen": "Keep it simple.", "hook_id": 1},
    ],
    ids=["comment", "pull request", "ping"],
)
def test_other_deliveries_are_skipped(payload):
    assert is_webhook(payload)
    with pytest.raises(OtherEventError):
        issue_fields(payload)


def test_a_mapping_finds_nested_fields_and_names_the_kinds():
    base = {"story": {"id": 7}, "ids": ["c"], "body": "Hi", "uuid": "u"}
    assert mapped(base | {"kind": "posted"}) == Comment("7", "c", "Hi")
    assert mapped(base | {"kind": "up"}) == Like("7", "c", "u", 1)
    assert mapped(base | {"kind": "down"}) == Like("7", "c", "u", -1)


def test_our_own_shape_passes_through_a_mapping():
    ours = {"type": "comment", "thread_id": "t", "comment_id": "c", "text": "Hi"}
    assert mapped(ours, "types.skip=*") == Comment("t", "c", "Hi")


def test_a_kind_that_no_rule_names_is_rejected_unless_it_is_to_be_skipped():
    with pytest.raises(BadRecordError, match=r"type: .*viewed"):
        mapped({"kind": "viewed"})
    with pytest.raises(OtherEventError):
        mapped({"kind": "viewed"}, "types.skip=*")


@pytest.mark.parametrize("rule", ["thread=story", "thread_id", "like.text=x", "types.vote=up"])
def test_a_rule_that_means_nothing_is_refused(rule):
    with pytest.raises(UsageError, match="--map"):
        FieldMapping([rule])
