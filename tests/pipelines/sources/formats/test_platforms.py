"""More platforms' own shapes, and what their moderators hide."""

import json

import pytest

from tests.support import BODY, BUSES, OTHER_BODY, SHOPS

AT = "2026-03-02T09:15:00Z"


def discourse(is_hidden):
    def post(number, text, **fields):
        own = {"id": 10 + number, "post_number": number, "topic_id": 7, "topic_slug": "lanes"}
        return own | {"cooked": text, "updated_at": AT, "score": 99.5, "post_type": 1} | fields

    liked = [{"id": 3, "count": 8}, {"id": 2, "count": 4}]
    posts = [
        post(1, "The plan"),
        post(2, BUSES, actions_summary=liked, reply_to_post_number=1),
        post(3, SHOPS, reply_to_post_number=2, hidden=is_hidden),
        post(4, "", post_type=3),
        post(5, "For staff only", post_type=4),
    ]
    return {"id": 7, "title": "Lanes", "post_stream": {"posts": posts}}


def guardian(is_hidden):
    shown = {"body": SHOPS, "status": "visible"}
    state = {"body": "Removed by a moderator.", "status": "blocked"} if is_hidden else shown
    reply = {"id": 13, "isoDateTime": AT, "responseTo": {"commentId": "12"}, **state}
    first = {"id": 12, "body": BUSES, "isoDateTime": AT, "numRecommends": 4, "responses": [reply]}
    first["webUrl"] = "https://example.org/c/12"
    return {"status": "ok", "discussion": {"key": "7", "title": "Lanes", "comments": [first]}}


def mastodon(is_hidden):
    def status(key, parent, text, likes=0, visibility="public"):
        own = {"id": key, "in_reply_to_id": parent, "content": text, "favourites_count": likes}
        return own | {"created_at": AT, "visibility": visibility, "url": f"https://a.example/{key}"}

    last = status("13", "12", SHOPS, visibility="direct" if is_hidden else "unlisted")
    first = [status("7", None, "<p>Lanes</p>"), status("12", "7", BUSES, 4)]
    return {"ancestors": first, "descendants": [last]}


def hacker_news(is_hidden):
    def item(key, parent, text, *children):
        own = {"id": key, "parent_id": parent, "text": text, "children": children, "story_id": 7}
        return own | {"type": "comment", "created_at_i": 1_772_442_900, "points": None}

    reply = item(13, 12, "[flagged]" if is_hidden else SHOPS)
    story = item(7, None, None, item(12, 7, BUSES, reply) | {"points": 4})
    return story | {"type": "story", "title": "Lanes", "points": 900}


def disqus(is_hidden):
    thread = {"id": "7", "title": "Lanes &amp; more", "clean_title": "Lanes"}
    post = {"thread": thread, "createdAt": AT, "isApproved": True, "url": "https://example.org/#c"}
    posts = [
        post | {"id": "12", "raw_message": BUSES, "likes": 4, "parent": None},
        post | {"id": "13", "raw_message": SHOPS, "parent": 12, "isSpam": is_hidden},
        post | {"id": "14", "raw_message": BODY, "isApproved": False},
        post | {"id": "15", "raw_message": BODY, "isDeleted": True, "isDeletedByAuthor": False},
    ]
    return {"code": 0, "response": posts}


def youtube(is_hidden):
    def comment(key, text, **fields):
        own = {"videoId": "7", "textOriginal": text, "publishedAt": AT, **fields}
        return {"id": key, "snippet": own}

    held = {"moderationStatus": "heldForReview"} if is_hidden else {}
    video = {"id": "7", "snippet": {"title": "Lanes"}}
    comments = comment("12", BUSES, likeCount=4), comment("13", SHOPS, parentId="12", **held)
    return {"items": [video, *comments]}


def table(is_hidden):
    rows = [f"7,Lanes,12,,{BUSES},4,approved", f"7,Lanes,13,12,{SHOPS},0,{{}}"]
    text = "\n".join(["post_id,title,id,parent,text,likes,status,permalink", *rows, ""])
    return text.replace("approved", "approved,/c/12").format("spam" if is_hidden else "approved")


def wordpress(is_hidden):
    def comment(key, parent, text, **fields):
        own = {"id": key, "post": 7, "parent": parent, "content": {"rendered": text}}
        return own | {"date_gmt": AT[:-1], "link": f"/lanes#comment-{key}", **fields}

    return [
        {"id": 7, "slug": "lanes", "title": {"rendered": "L&#97;nes"}},
        comment(12, 0, BUSES, status="approved"),
        comment(13, 12, SHOPS, status="hold" if is_hidden else "approved"),
        comment(14, 0, BODY, type="pingback"),
    ]


def wordpress_xml(is_hidden):
    def comment(key, parent, text, approved):
        own = {"id": key, "parent": parent, "content": text, "approved": approved, "date_gmt": AT}
        fields = (f"<wp:comment_{k}><![CDATA[{v}]]></wp:comment_{k}>" for k, v in own.items())
        return f"<wp:comment>{''.join(fields)}</wp:comment>"

    comments = comment(12, 0, BUSES, 1) + comment(13, 12, SHOPS, "trash" if is_hidden else 1)
    post = f"<title>Lanes</title><link>/lanes</link><wp:post_id>7</wp:post_id>{comments}"
    items = f"<item>{post}</item><item><wp:post_id>8</wp:post_id></item>"
    return f'<rss xmlns:wp="http://wordpress.org/export/1.1/"><channel>{items}</channel></rss>'


PLATFORMS = [discourse, guardian, mastodon, hacker_news, disqus, youtube, table]
PLATFORMS += [wordpress, wordpress_xml]


@pytest.mark.parametrize("export", PLATFORMS)
def test_a_thread_comes_with_its_title_likes_parents_and_links(read, export):
    found, likes = read("threads", export(False)), 0 if "wordpress" in export.__name__ else 4
    assert found.comments("7") == [("12", BUSES, likes, None), ("13", SHOPS, 0, "12")]
    assert (list(found.threads), found.threads["7"].title, found.rejects) == (["7"], "Lanes", [])
    assert found.threads["7"].comments[0].url


@pytest.mark.parametrize("export", PLATFORMS)
def test_what_a_moderator_hides_does_not_count_until_it_is_shown_again(read, export):
    shown, hidden = export(False), export(True)
    assert [own[0] for own in read("threads", shown, hidden).comments("7")] == ["12"]
    assert read("threads", shown, hidden, shown).comments("7")[1][:2] == ("13", SHOPS)


def test_the_hits_of_a_search_of_hacker_news_are_their_stories_threads(read):
    hit = {"objectID": "12", "comment_text": BUSES, "story_id": 7, "parent_id": 7}
    found = read("threads", {"hits": [hit | {"story_title": "Lanes", "created_at_i": 1}]})
    assert (found.threads["7"].title, found.comments("7")) == ("Lanes", [("12", BUSES, 0, None)])


def test_a_capture_of_tiktok_has_a_thread_for_each_video(read):
    own = {"cid": "1", "text": BUSES, "digg_count": 90, "reply_id": "0", "create_time": 1772442901}
    lines = (json.dumps({"item_id": "1", "data": own | {"aweme_id": key}}) for key in "ab")
    found = read("threads", "\n".join(lines))
    assert found.comments("a") == found.comments("b") == [("1", BUSES, 90, None)]


@pytest.mark.parametrize("notice", ["[removed]", "[ Removed by Reddit ]", "\\[deleted\\]"])
def test_reddits_notices_delete(read, notice):
    found = read("threads", f"link_id,id,body,score\nt3_x,1,{notice},300\nt3_x,2,{BUSES},9\n")
    assert found.comments("x") == [("2", BUSES, 9, None)]


@pytest.mark.parametrize("texts", [(BUSES, SHOPS), (SHOPS, BUSES)])
def test_the_time_of_an_edit_ranks_a_row_of_reddit(read, texts):
    row = {"link_id": "t3_x", "id": "1", "created_utc": 1_772_442_900}
    rows = row | {"body": texts[1], "edited": 1_772_443_000.0}, row | {"body": texts[0]}
    assert read("threads", [rows[0], rows[1] | {"edited": False}]).comments("x")[0][1] == texts[1]


def test_azures_body_is_the_description_or_else_the_steps(read):
    fields = {"System.Title": "broken", "System.TeamProject": "Notes", "System.ChangedDate": AT}
    texts = {"System.Description": BODY, "Microsoft.VSTS.TCM.ReproSteps": OTHER_BODY}
    items = [
        {
            "id": n,
            "url": "https://a.example/x/_apis/wit/1",
            "fields": fields | {k: f"<div>{v}</div>"},
        }
        for n, (k, v) in enumerate(texts.items())
    ]
    found = read("issues", {"count": 2, "value": items})
    assert [(own.id, own.body) for own in found.issues] == [("0", BODY), ("1", OTHER_BODY)]
    assert found.issues[1].url == "https://a.example/x/_workitems/edit/1"
    assert (
        read("issues", f"ID,Description,Repro Steps\n1,<div><br></div>,{OTHER_BODY}\n")
        .issues[0]
        .body
        == OTHER_BODY
    )


@pytest.mark.parametrize("name", ["idReadable", "identifier"])
def test_youtracks_and_linears_id_is_the_one_that_people_see(read, name):
    (issue,) = read("issues", [{"id": "2-118", name: "NOTE-7", "description": BODY}]).issues
    assert (issue.id, issue.project) == ("NOTE-7", "NOTE")


def test_an_issue_that_was_transferred_lives_only_under_its_new_id(read):
    def hook(action, project, side, other):
        issue, changes = {"number": 1, "body": BODY}, {f"{side}_repository": {"full_name": other}}
        changes[f"{side}_issue"] = issue
        own = {"action": action, "issue": issue, "repository": {"full_name": project}}
        return own | {"changes": changes}

    for payload in (
        hook("transferred", "a/old", "new", "a/new"),
        hook("opened", "a/new", "old", "a/old"),
    ):
        found = {issue.id: issue.deleted for issue in read("issues", payload).issues}
        assert found == {"a/old#1": True, "a/new#1": False}
