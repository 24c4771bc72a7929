"""Comments with recognisable column names: a flat table, or records with their replies inside."""

import re
from collections.abc import Iterator

from gistline.pipelines.sources.formats.adapter import Fields, Part, at, listed
from gistline.pipelines.sources.formats.columns import Synonyms
from gistline.pipelines.sources.formats.spelling import identifier, is_yes

COLUMNS = Synonyms(
    {
        "thread_id": "threadid articleid assetid storyid submissionid linkid videoid discussionid "
        "postid thread articleurl asseturl storyurl pageurl article story url",
        "comment_id": "commentid cid id",
        "text": "commentbody commenttext textoriginal text body comment rawmessage message content "
        "textdisplay",
        "parent_id": "parentcommentid parentid parent inreplyto replyto",
        "likes": "score likecount likes recommendations nrecommend recommends recommendcount "
        "voterating upvotes ups votes points numlikes likescount favorites",
        "at": "updatedat createdutc createdat createdate datecreated publishedat created "
        "timestamp datetime time date published",
        "title": "articletitle threadtitle assetheadline headline videotitle posttitle "
        "submissiontitle storytitle title",
        "description": "selftext snippet abstract description",
        "author": "author username user useralias userid userdisplayname name",
        "deleted": "isdeleted deleted",
        "quotable": "quotable",
        "url": "commenturl commentlink permalink url",
    }
)

_REDDIT_PREFIX = re.compile(r"t[13]_(?=[a-z0-9]+$)")
_GONE = ("[deleted]", "[removed]")


def is_article(columns: Fields) -> bool:
    """Whether recognised columns are those of a table of articles, not of comments."""
    is_keyed = ("thread_id" in columns) != ("comment_id" in columns) or "description" in columns
    return is_keyed and {"title", "description"} <= columns.keys() and "text" not in columns


def read_row(fields: Fields) -> Iterator[Fields | Part]:
    draft, columns = COLUMNS.pick(fields), COLUMNS.columns(tuple(fields))
    if str(draft.get("url")).startswith("/r/"):
        draft["url"] = f"https://www.reddit.com{draft['url']}"
    comments = fields.get("comments")
    if isinstance(comments, list) or is_article(draft):
        has_id = "comment_id" in draft and columns.get("thread_id") == "url"
        key = draft["comment_id"] if has_id else draft.get("thread_id", draft.get("comment_id"))
        thread = {} if key is None else {"thread_id": key}
        if draft.get("title"):
            about = {name: draft.get(name) for name in ("title", "description", "url")}
            yield {"type": "article", **thread, **about}
        yield from (Part(comment, thread) for comment in listed(comments))
        return
    if columns.get("url") == columns.get("thread_id"):  # It is the article's.
        draft.pop("url", None)
    for name in ("thread_id", "comment_id", "parent_id"):
        if isinstance(draft.get(name), str):
            draft[name] = _REDDIT_PREFIX.sub("", draft[name], 1)
    if identifier(draft.get("parent_id")) in ("0", identifier(draft.get("thread_id"))):
        draft["parent_id"] = None
    is_gone = is_yes(draft.pop("deleted", None)) or draft.get("text") in _GONE
    yield draft | ({"type": "delete", "text": ""} if is_gone else {"type": "comment"})
    replies = fields.get("replies") or fields.get("children")
    inherited = {"thread_id": draft.get("thread_id"), "parent_id": draft.get("comment_id")}
    for reply in listed(replies) or listed(at(replies, "comments")):
        if isinstance(reply, dict):
            yield Part(reply, inherited)
