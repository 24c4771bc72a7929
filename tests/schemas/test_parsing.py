import pytest

from gistline.schemas.errors import BadRecordError
from gistline.schemas.events import Article, Comment, Issue, Like
from gistline.schemas.fields import parse_time
from gistline.schemas.limits import MAX_NESTING, MAX_RECORD_BYTES, MAX_TEXT_LENGTH
from gistline.schemas.parsing import parse_issue, parse_object, parse_thread_events


def events(fields):
    return list(parse_thread_events(fields))


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-02T08:00:00Z",
        "2026-03-02T08:00:00",
        "2026-03-02 09:00:00+01:00",
        1772438400,
        1772438400.0,
        "1772438400",
        1772438400000,
    ],
)
def test_each_spelling_of_a_time_gives_the_same_moment(spelling):
    assert parse_time(spelling) == 1772438400_000000


@pytest.mark.parametrize("value", ["yesterday", "01/02/2024", True, [], -5, 1e30, float("nan")])
def test_a_value_that_is_no_time_is_refused(value):
    with pytest.raises(ValueError, match="expected"):
        parse_time(value)


def test_ids_may_be_numbers_and_unknown_keys_are_ignored():
    assert parse_issue({"id": 7, "body": None, "labels": ["x"]}) == Issue("7")


def test_a_deletion_needs_no_body():
    assert parse_issue({"id": "7", "deleted": True}).deleted


def test_a_lone_surrogate_is_repaired():
    issue = parse_issue(parse_object(rb'{"id": 1, "body": "cut \ud83d and whole \ud83d\ude00"}'))
    assert issue.body == "cut \ufffd and whole \U0001f600"


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (b'{"id": 1, "body": ', "invalid JSON: Expecting value at character 18"),
        (b'{"id": 1, "body": "\xff"}', "invalid UTF-8 at byte 19"),
        (b"[1]", "expected a JSON object, got an array"),
        (b"[" * 100_000, "nested too deeply: over the limit of 200 levels"),
        (b'{"id": ' + b"9" * 5000 + b"}", "invalid JSON: a number has too many digits"),
        (b'{"body": "x"}', "id: missing"),
        (b'{"id": 1}', "body: missing"),
        (b'{"id": true, "body": "x"}', "id: expected a string or a number, got a boolean"),
        (b'{"id": 1, "body": 5}', "body: expected a string, got 5"),
        (b'{"id": 1, "body": "", "deleted": "x"}', "deleted: expected true or false, got 'x'"),
    ],
    ids=range(10),
)
def test_a_bad_issue_is_refused_with_its_cause(payload, reason):
    with pytest.raises(BadRecordError) as caught:
        parse_issue(parse_object(payload))
    assert str(caught.value) == reason


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"type": "vote"}, "type: unknown value 'vote'"),
        ({"type": ["like"]}, "type: unknown value"),
        ({"type": "likes", "comment_id": 1, "count": 1.5}, "count: expected a whole number"),
        ({"type": "likes", "comment_id": 1, "count": 10**20}, "count: expected a number within"),
        ({"type": "like", "comment_id": 1}, "event_id: missing"),
        ({"type": "delete", "comment_id": ""}, "comment_id: expected an id"),
    ],
)
def test_a_bad_thread_event_is_refused_with_its_cause(fields, reason):
    with pytest.raises(BadRecordError, match=reason):
        events({"thread_id": "t", **fields})


def test_a_like_counts_one_unless_it_says_otherwise():
    fields = {"type": "like", "thread_id": 1, "comment_id": 2, "event_id": 3}
    assert events(fields) == [Like("1", "2", "3", delta=1)]


def test_a_bad_comment_in_a_whole_thread_costs_only_itself():
    comments = [{"id": 1, "text": None}, {"id": 2, "text": "Fine.", "likes": -3}]
    article, bad, good = events({"thread_id": "t", "title": "News", "comments": comments})
    assert str(bad.error) == "comments[0]: text: expected a string, got null"
    assert bad.payload == b'{"thread_id": "t", "comments": [{"id": 1, "text": null}]}'
    assert [article, good] == [
        Article("t", "News"),
        Comment("t", "2", "Fine.", likes=-3),
    ]


def test_a_record_at_the_limits_passes_and_one_past_them_is_refused():
    def issue(depth=1, length=1):
        nested = "[" * (depth - 1) + "0" + "]" * (depth - 1)
        return parse_issue(
            parse_object(f'{{"id":1,"body":"{"[" * length}","x":{nested}}}'.encode())
        )

    assert len(issue(MAX_NESTING, MAX_TEXT_LENGTH).body) == MAX_TEXT_LENGTH
    with pytest.raises(BadRecordError, match="nested too deeply"):
        issue(depth=MAX_NESTING + 1)
    with pytest.raises(BadRecordError, match=r"body: .*2,000,000"):
        issue(length=MAX_TEXT_LENGTH + 1)
    with pytest.raises(BadRecordError, match="too large"):
        issue(length=MAX_RECORD_BYTES)
