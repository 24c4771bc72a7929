import json

import pytest

from gistline.schemas.errors import GistlineError

FIRST, REPLY = "The bridge should open to bicycles.", "Only if it is widened first."


def listing(*things):
    return {"kind": "Listing", "data": {"children": [{"kind": k, "data": d} for k, d in things]}}


def reddit(key, body, score, parent, *replies):
    fields = {"id": key, "link_id": "t3_x", "parent_id": parent, "body": body, "score": score}
    return "t1", fields | {"likes": None, "edited": False, "replies": replies and listing(*replies)}


def youtube(key, text, likes, **more):
    return {"id": key, "snippet": {"textOriginal": text, "likeCount": likes, **more}}


def post(key, text, more=""):
    message = f"<message><![CDATA[{text}]]></message>"
    return f'<post dsq:id="{key}">{message}<thread dsq:id="x"/>{more}</post>'


FORMS = {
    "Reddit API": [
        listing(("t3", {"id": "x", "title": "Bridge"})),
        listing(reddit("1", FIRST, 1200, "t3_x", reddit("2", REPLY, -3, "t1_1"))),
    ],
    "Reddit CSV": "id,body,link_id,parent_id,ups,score\n"
    f"1,{FIRST},t3_x,t3_x,0,1200\n2,{REPLY},t3_x,t1_1,0,-3\n",
    "YouTube": {
        "kind": "youtube#commentThreadListResponse",
        "items": [
            {
                "snippet": {"videoId": "x", "topLevelComment": youtube("1", FIRST, 1200)},
                "replies": {"comments": [youtube("2", REPLY, -3, parentId="1")]},
            }
        ],
    },
    "Disqus API": {
        "code": 0,
        "response": [
            {"id": "1", "thread": "x", "raw_message": FIRST, "likes": 1200, "parent": None},
            {"id": "2", "thread": "x", "raw_message": REPLY, "likes": -3, "parent": 1},
        ],
    },
    "New York Times": "articleID,commentBody,commentID,createDate,parentID,recommendations\n"
    f"x,{FIRST},1.0,1767268800,0.0,1200.0\nx,{REPLY},2.0,1767268900,1.0,-3\n",
    "nested replies": {
        "status": "ok",
        "payload": {
            "page": [
                {"assetId": "x", "id": 1, "message": FIRST, "voteRating": "1.2K"}
                | {"replies": {"comments": [{"id": 2, "message": REPLY, "voteRating": -3}]}}
            ]
        },
    },
    "an article with its comments": {
        "id": "x",
        "headline": "Bridge",
        "comments": [
            {"id": 1, "body": FIRST, "upvotes": "1,200"},
            {"id": 2, "body": REPLY, "upvotes": -3, "parent": 1},
        ],
    },
    "our events as CSV": "type,thread_id,comment_id,text,parent_id,count\n"
    f"comment,x,1,{FIRST},,\ncomment,x,2,{REPLY},1,\nlikes,x,1,,,1 200\nlikes,x,2,,,-3\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_platform_gives_the_same_thread(read, form):
    found = read("threads", FORMS[form])
    assert found.comments("x") == [("1", FIRST, 1200, None), ("2", REPLY, -3, "1")]
    assert (list(found.threads), found.rejects) == (["x"], [])


def test_disqus_leaves_out_spam_and_deleted_posts(read, caplog):
    posts = [
        post(1, f"{FIRST} </post>"),
        post(2, REPLY, '<parent dsq:id="1"/>'),
        post(3, "Buy now", "<isSpam>true</isSpam>"),
        post(4, "Regretted", "<isDeleted>true</isDeleted>"),
    ]
    found = read(
        "threads",
        '<disqus xmlns="http://disqus.com" xmlns:dsq="http://disqus.com/disqus-internals">'
        f'<thread dsq:id="x"><title>Bridge</title></thread>{"".join(posts)}</disqus>',
    )
    assert found.comments("x") == [("1", f"{FIRST} </post>", 0, None), ("2", REPLY, 0, "1")]
    assert (found.threads["x"].title, found.skips) == ("Bridge", {})
    assert "has no likes" in caplog.text


def test_a_comment_that_a_newer_reddit_export_shows_as_deleted_is_deleted(read):
    older = listing(reddit("1", FIRST, 5, "t3_x"), reddit("2", REPLY, 1, "t3_x"))
    newer = listing(reddit("1", "[deleted]", 5, "t3_x"), ("more", {"children": ["9"]}))
    found = read("threads", newer, older)
    assert found.comments("x") == [("2", REPLY, 1, None)]
    assert found.skips == {"link to more comments": 1}


def test_a_deleted_row_without_its_id_never_deletes_the_thread(read):
    found = read("threads", f"thread,id,text,deleted\nx,1,{FIRST},\nx,,,yes\n")
    assert (len(found.comments("x")), found.rejects) == (1, [("export:3", "comment_id: missing")])


def test_comments_without_ids_get_some_that_survive_a_newer_export(read):
    rows = [f"{FIRST},3", f"{REPLY},1", f"{REPLY},2"]
    older = read("threads", "\n".join(["comment,likes", *rows])).comments("export")
    newer = read("threads", "\n".join(["comment,likes", "New,0", *rows])).comments("export")
    assert len(older) == 3
    assert set(older) < set(newer)


def test_a_table_of_articles_gives_the_threads_their_titles(read):
    found = read(
        "threads", FORMS["New York Times"], "articleID,headline,snippet\nx,Bridge,It opens\n"
    )
    assert (found.threads["x"].title, len(found.comments("x"))) == ("Bridge", 2)


def test_a_table_without_text_says_so(read):
    with pytest.raises(GistlineError, match=r"text: missing.*found thread, title, likes"):
        read("threads", "thread,title,likes\nx,Bridge,3\n")


def test_a_line_of_the_other_kind_is_rejected(read):
    event = {"type": "comment", "thread_id": "x", "comment_id": 1, "text": FIRST}
    assert read("issues", json.dumps(event)).rejects == [("export:1", "id: missing")]
    assert "type: missing" in read("threads", json.dumps({"id": 1, "body": FIRST})).rejects[0][1]
