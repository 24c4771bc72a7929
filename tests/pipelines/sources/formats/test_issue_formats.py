import json

import pytest

from gistline.schemas.errors import GistlineError
from gistline.schemas.events import Issue

NOON = 1_767_268_800_000_000  # 2026-01-01T12:00:00Z
BODY, TITLE = "Saving a note drops its tags.", "Tags vanish"
URL = "https://github.com/acme/notes/issues/7"
GITHUB = {
    "id": 900,
    "number": 7,
    "html_url": URL,
    "repository_url": "https://api.github.com/repos/acme/notes",
    "title": TITLE,
    "body": BODY,
    "updated_at": "2026-01-01T12:00:00Z",
}
JIRA = {"summary": TITLE, "description": BODY, "updated": "2026-01-01T13:00:00.000+0100"}
BUG = {"id": 7, "summary": TITLE, "product": "Notes", "last_change_time": "2026-01-01T12:00:00Z"}


def node(kind, *content, **fields):
    return {"type": kind, "content": list(content), **fields}


def lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


FROM_GITHUB = {
    "one issue": GITHUB,
    "a page": [GITHUB],
    "pages in a row": f"[]{json.dumps([GITHUB])}[]",
    "pages in an array": [[], [GITHUB]],
    "a search": {"total_count": 1, "items": [GITHUB]},
    "gh": [
        {"id": "I_kw1", "number": 7, "url": URL, "title": TITLE, "body": BODY}
        | {"updatedAt": "2026-01-01T12:00:00Z"}
    ],
    "a webhook": {"action": "edited", "issue": GITHUB, "repository": {"full_name": "acme/notes"}},
    "GH Archive": lines(
        {"id": "1", "type": "IssuesEvent", "repo": {"name": "acme/notes"}}
        | {"payload": {"action": "opened", "issue": GITHUB}}
    ),
    "CSV": f"Number,URL,Title,Body,Updated at\n7,{URL},{TITLE},{BODY},2026-01-01 12:00\n",
}


@pytest.mark.parametrize("form", FROM_GITHUB)
def test_every_form_of_a_github_issue_gives_the_same_event(read, form):
    found = read("issues", FROM_GITHUB[form])
    assert found.issues == [Issue("acme/notes#7", BODY, TITLE, "acme/notes", URL, None, NOON)]
    assert not found.rejects


OTHERS = {
    "Jira v2": ("NOTE-7", {"issues": [{"id": "900", "key": "NOTE-7", "fields": JIRA}]}),
    "Jira v3": (
        "NOTE-7",
        {
            "key": "NOTE-7",
            "fields": JIRA
            | {"description": node("doc", node("paragraph", node("text", text=BODY)))},
        },
    ),
    "Jira CSV": (
        "NOTE-7",
        "Summary,Issue key,Issue id,Labels,Labels,Description,Description,Updated\n"
        f"{TITLE},NOTE-7 ,900,a,b,,{BODY},01/Jan/26 12:00 PM\n",
    ),
    "Jira XML": (
        "NOTE-7",
        f"<!-- RSS --><rss><channel><title>Jira</title><item><key id='900'>NOTE-7</key>"
        f"<summary>{TITLE}</summary><description>&lt;p&gt;{BODY}&lt;/p&gt;</description>"
        "<updated>Thu, 1 Jan 2026 07:00:00 -0500</updated></item></channel></rss>",
    ),
    "Bugzilla JSON": ("7", lines(BUG | {"comments": [{"text": BODY}, {"text": "Me too."}]})),
    "Bugzilla XML": (
        "7",
        '<?xml version="1.0"?><!DOCTYPE bugzilla SYSTEM "bugzilla.dtd"><bugzilla><bug>'
        f"<bug_id>7</bug_id><short_desc>{TITLE}</short_desc><product>Notes</product>"
        "<delta_ts>2026-01-01 04:00:00 PST</delta_ts>"
        f"<long_desc><thetext>{BODY}\x1b</thetext></long_desc></bug></bugzilla>",
    ),
    "GitLab JSON": (
        "acme/apps/notes#7",
        [
            {"id": 900, "iid": 7, "project_id": 3, "title": TITLE, "description": BODY}
            | {"web_url": "https://gitlab.example/acme/apps/notes/-/issues/7", "updated_at": NOON}
        ],
    ),
    "GitLab CSV": (
        "acme/notes#7",
        "Title,Description,Issue ID,URL,Updated At (UTC)\n"
        f"{TITLE},{BODY},7,https://gitlab.example/acme/notes/-/issues/7,2026-01-01 12:00:00\n",
    ),
    "any JSON": (
        "T-7",
        {
            "name": "Export",
            "tickets": [
                {
                    "ID": "T-7",
                    "Subject": TITLE,
                    "Details": BODY,
                    "Modified": "1 January 2026, 12:00",
                }
            ],
        },
    ),
}


@pytest.mark.parametrize("form", OTHERS)
def test_other_trackers_exports_are_read(read, form):
    key, content = OTHERS[form]
    (issue,) = read("issues", content).issues
    assert (issue.id, issue.title, issue.body, issue.updated_at) == (key, TITLE, BODY, NOON)


def test_bugzillas_bugs_and_comments_are_joined_in_either_order(read):
    bugs = {"bugs": [BUG, BUG | {"id": 8}]}
    comments = {
        "bugs": {"7": {"comments": [{"text": f"Created attachment 5\nshot.png\n\n{BODY}"}]}}
    }
    for files in ((bugs, comments), (comments, bugs)):
        found = read("issues", *files)
        assert found.issues == [Issue("7", BODY, TITLE, "Notes", None, None, NOON)]
        assert "/rest/bug/ID/comment" in found.rejects[0][1]


def test_jiras_rich_text_keeps_its_code_as_code(read):
    tree = node(
        "doc",
        node("heading", node("text", text="Steps")),
        node(
            "bulletList",
            node(
                "listItem", node("paragraph", node("text", text="save()", marks=[{"type": "code"}]))
            ),
        ),
        node("codeBlock", node("text", text="a < b")),
    )
    html = "<h2>Steps</h2><ul><li><tt>save()</tt></li></ul><pre><span>a &lt; b</span></pre>"
    xml = f"<rss><item><key>A-1</key><description><![CDATA[{html}]]></description></item></rss>"
    found = read("issues", {"key": "A-1", "fields": {"description": tree}}, xml)
    assert [issue.body for issue in found.issues] == [
        "# Steps\n\n- `save()`\n\n```\na < b\n```"
    ] * 2


def test_pull_requests_and_other_events_are_counted_skips(read):
    found = read(
        "issues",
        [GITHUB | {"pull_request": {"url": "x"}}, GITHUB],
        lines(*({"type": kind, "payload": {}} for kind in ("PullRequestEvent", "WatchEvent"))),
        [{"iid": 1, "description": BODY, "web_url": "https://git.example/a/b/-/merge_requests/1"}],
    )
    assert (found.ids, found.rejects) == (["acme/notes#7"], [])
    assert found.skips == {"pull request": 3, "other GitHub event": 1}


def test_one_number_in_two_projects_is_two_issues(read, caplog):
    assert read("issues", "id,project,body\n1,a,x\n1,b,y\n").ids == ["a#1", "b#1"]
    listing = [{"number": 1, "body": BODY}]
    assert read("issues", listing, project="a/b").ids == ["a/b#1"]
    assert not caplog.text
    assert read("issues", listing).ids == ["1"]
    assert "--project" in caplog.text


def test_our_own_events_keep_their_ids_whatever_else_they_hold(read, caplog):
    events = [{"id": 1, "body": BODY, "project": name, "number": 5, "items": [{}]} for name in "ab"]
    assert read("issues", lines(*events)).ids == ["1", "1"]
    assert "One id is one issue" in caplog.text


def test_an_issue_without_an_id_gets_one_that_does_not_depend_on_its_row(read):
    first, second = (
        read("issues", f"title,body\n{rows}").ids for rows in ("a,b\nc,d\n", "c,d\na,b\n")
    )
    assert first == second[::-1]
    assert len(set(first)) == 2


@pytest.mark.parametrize(
    "content",
    ["Key,Summary,Status\nA-1,Crash,Open\n", [{"Key": "A-1", "Summary": "Crash", "Status": ""}]],
)
def test_an_export_without_bodies_says_so_and_names_its_columns(read, content):
    with pytest.raises(GistlineError, match=r"export: body: missing.*found Key, Summary, Status\."):
        read("issues", content)
    found = read("issues", content, GITHUB)
    assert (found.ids, len(found.rejects)) == (["acme/notes#7"], 1)


def test_a_mapping_names_the_columns_that_are_not_recognised(read):
    rules = ("id=nr", "body=beschreibung", "title=Betreff", "created_at=-")
    table = f"Fehlerliste\nNr;Betreff;Beschreibung;Date\nF-7;{TITLE};{BODY};gestern\n"
    assert read("issues", table, mapping=rules).issues == [Issue("F-7", BODY, TITLE)]
    jira = {"id": "900", "key": "A-1", "fields": {"summary": TITLE, "custom_1": BODY}}
    assert read("issues", jira, mapping=("body=fields.custom_1",)).issues == [
        Issue("A-1", BODY, TITLE, "A")
    ]
