"""Flags, ids and optional cells; and files that hold no content."""

import json

import pytest

from gistline.schemas.errors import GistlineError
from tests.support import BODY, BUSES, SHOPS


def test_only_a_flag_that_says_yes_deletes(read):
    flags = ["f", "N", "", "t", "perhaps"]
    found = read(
        "issues", "id,body,deleted\n" + "".join(f"{n},a,{x}\n" for n, x in enumerate(flags))
    )
    assert [issue.deleted for issue in found.issues] == [False, False, False, True]
    assert found.rejects == [("export:6", "deleted: expected true or false, got 'perhaps'")]


def test_a_comments_flags_are_as_strict(read):
    rows = ["1,a,f,f,0", "2,b,t,f,0", "3,c,t,t,0", "4,d,t,gone,0", "5,e,?,f,0", "6,f,t,f,likely"]
    found = read("threads", "\n".join(["id,text,quotable,deleted,spam", *rows]))
    assert [(c.id, c.quotable) for c in found.threads["export"].comments] == [
        ("1", False),
        ("2", True),
    ]
    assert [reason.split(":")[0] for _, reason in found.rejects] == ["deleted", "quotable", "spam"]


@pytest.mark.parametrize(
    "ids",
    [
        ["1.99", "1.100", "1100"],
        ["1.0", "1.1", "1.10"],
        ["1.0", "1"],
        ["007", "7", "1e3", "1,000"],
        ["12,000"],
    ],
)
def test_an_id_stays_as_it_is_written(read, ids):
    assert read("issues", "id;body\n" + "".join(f"{key};a\n" for key in ids)).ids == ids
    assert read("issues", [{"number": key, "body": "a"} for key in ids]).ids == ids


def test_a_column_of_floats_still_links_a_reply_to_its_parent(read):
    found = read("threads", "thread,id,parent_id,text\n1.5,12,,a\n1.5,13,12.0,b\n")
    assert [own[3] for own in found.comments("1.5")] == [None, "12"]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("'--dry-run doesn't work", "--dry-run doesn't work"),
        ("'@mentions fail in 'shared' notes", "@mentions fail in 'shared' notes"),
        ("'--force' is ignored", "'--force' is ignored"),
        ("'Tis broken", "'Tis broken"),
    ],
)
def test_the_quote_that_guards_against_a_formula_is_dropped(read, cell, text):
    assert read("issues", f"id,body\n1,{cell}\n").issues[0].body == text


def test_a_bad_optional_cell_costs_only_itself(read):
    found = read("threads", f"id,text,votes,time\n1,{BUSES},90,hace 2 días\n2,{SHOPS},muchos,\n")
    assert found.comments("export") == [("1", BUSES, 90, None), ("2", SHOPS, 0, None)]
    assert found.ignored == [
        "export:2: at: expected an ISO 8601 time or an epoch, got 'hace 2 días'",
        "export:3: likes: expected a whole number, got 'muchos'",
    ]


def test_so_it_does_in_our_own_events_and_a_deletion_still_deletes(read):
    event = {"type": "comment", "thread_id": "t", "text": BUSES}
    events = [event | {"comment_id": n, "likes": x} for n, x in enumerate(["1.2K", [], 1])]
    events.append({"type": "delete", "thread_id": "t", "comment_id": 2, "at": "gestern"})
    found = read("threads", "\n".join(map(json.dumps, events)))
    assert ([own[2] for own in found.comments("t")], len(found.ignored)) == ([1_200, 0], 2)


def test_lines_with_no_thread_are_one_thread_unless_they_follow_events(read):
    line = json.dumps({"cid": "c1", "text": BUSES, "time": "2 days ago", "votes": "1.2K"})
    assert read("threads", line).comments("export") == [("c1", BUSES, 1_200, None)]
    event = json.dumps({"type": "delete", "thread_id": "t", "comment_id": 2})
    assert "type: missing" in read("threads", f"{event}\n{line}").rejects[0][1]


@pytest.mark.parametrize("kind", ["issues", "threads"])
@pytest.mark.parametrize(
    "reply",
    [
        {"message": "Slow down", "documentation_url": "https://example.org", "status": "403"},
        {"message": "404 Project Not Found"},
        {"message": "Forbidden", "error": 403},
        {"message": "Slow down", "request_id": "a"},
        {"errorMessages": ["Slow down"], "errors": {}},
        {"error": {"code": 403, "message": "Slow down", "errors": [{"reason": "quota"}]}},
        {"code": 5, "response": "Slow down"},
        {"code": "rest_no_route", "message": "Slow down", "data": {"status": 404}},
        {"data": None, "errors": [{"message": "Slow down"}]},
        {"$id": "1", "message": "Slow down", "typeKey": "Throttled", "errorCode": 0},
        {"type": "about:blank", "title": "Slow down", "status": 429},
    ],
)
def test_an_apis_error_reply_is_not_content(read, kind, reply):
    with pytest.raises(GistlineError, match=r"export: it is an API's error reply.*(Slow|Fo)"):
        read(kind, reply)


def test_what_only_looks_like_an_error_is_read(read):
    rows = [{"number": 1, "message": BODY, "status": 500}, {"body": BODY, "error": "Timeout"}]
    partly = {"errors": [{"message": "x"}], "data": {"nodes": [{"number": 3, "body": BODY}]}}
    found = read("issues", rows, partly)
    assert ([issue.body for issue in found.issues], found.rejects) == ([BODY] * 3, [])


@pytest.mark.parametrize(
    ("columns", "hiding", "showing"),
    [
        ("comment_approved", ["0", "spam", "post-trashed"], ["1"]),
        (
            "deleted_at",
            ["2026-03-02", "1772442900"],
            ["", "0000-00-00 00:00:00", "0001-01-01", "0.0"],
        ),
        ("deleted_at,hidden_at", [",2026-03-02"], [","]),
        ("spam", ["yes"], ["", "no"]),
        ("approved", ["f", "pending"], ["t", "2026-03-02 09:00:00"]),
        ("status", ["Awaiting moderation", "rejected"], ["Approved"]),
        ("type,thread_id,comment_id,spam", ["comment,t,1,t"], ["comment,t,1,f"]),
    ],
)
def test_a_tables_marks_hide_a_comment_and_show_it_again(read, columns, hiding, showing):
    def is_live(*marks):
        rows = "".join(f"t,1,{BUSES},{own}\n" for own in marks)
        return bool(read("threads", f"thread,id,text,{columns}\n{rows}").comments("t"))

    assert not any(is_live(showing[0], own) for own in hiding)
    assert all(is_live(hiding[0], own) for own in showing)


def test_a_score_or_reddits_lack_of_approval_hides_nothing(read):
    assert read("threads", f"link_id,id,body,spam,approved\nt,1,{BUSES},0.02,False\n").comments("t")
