"""Recognise our fields among a table's columns or an object's keys."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import Any


class Synonyms:
    """Each field's names, the best first. Letter case, spaces and punctuation do not count."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self._names = {field: own.split() for field, own in names.items()}
        self.columns = lru_cache(1024)(self._columns)

    def pick(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {field: fields[column] for field, column in self.columns(tuple(fields)).items()}

    def _columns(self, columns: tuple[str, ...]) -> dict[str, str]:
        """The column of each field that has one."""
        given = {plain(column): column for column in reversed(columns)}
        best = {f: next((n for n in names if n in given), None) for f, names in self._names.items()}
        return {field: given[name] for field, name in best.items() if name}


def plain(column: str) -> str:
    return re.sub(
        r"\(utc\)|(?!^#$)[\W_]", "", unicodedata.normalize("NFKC", column[:200]).casefold()
    )


ISSUE_COLUMNS = Synonyms(
    {
        "key": "issuekey key bugid",
        "readable_id": "idreadable identifier",
        "number": "iid number issuenumber issueid ticketnumber ticketid workitemid #",
        "id": "id ticket bug issue no",
        "body": "body description issuebody issuedescription bugdescription longdescription "
        "longdesc bodytext details reprosteps stepstoreproduce content text message report",
        "steps": "reprosteps stepstoreproduce",
        "title": "title summary subject shortdesc shortdescription issuetitle headline name",
        "project": "projectkey repository repo repositoryname reponame project projectname product "
        "repositoryurl projectid",
        "url": "htmlurl weburl issueurl url link permalink",
        "created_at": "createdat created creationtime creationdate createddate createdon "
        "datecreated opendate opened date",
        "updated_at": "updatedat updated lastchangetime changeddate changed updateddate updatedon "
        "lastupdated lastmodified modified",
        "deleted": "deleted isdeleted",
        "pull": "pullrequest ispullrequest ispr",
    }
)

COMMENT_COLUMNS = Synonyms(
    {
        "thread_id": "threadid articleid assetid storyid submissionid linkid videoid discussionid "
        "postid thread articleurl asseturl storyurl pageurl article story url awemeid videoweburl "
        "commentpostid",
        "comment_id": "commentid cid id",
        "text": "commentbody commenttext textoriginal text body comment rawmessage message content "
        "textdisplay commentcontent",
        "parent_id": "parentcommentid parentid parent inreplyto replyto replyid repliestoid "
        "commentparent inreplytoid",
        "likes": "score likecount likes recommendations nrecommend recommends recommendcount "
        "voterating upvotes ups votes points numlikes likescount favorites diggcount",
        "at": "updatedat createdutc createdat createdate datecreated publishedat created "
        "timestamp datetime time date published",
        "posted": "createtime createtimeiso commentdategmt",
        "edited": "edited",
        "title": "articletitle threadtitle assetheadline headline videotitle posttitle "
        "submissiontitle storytitle title",
        "description": "selftext snippet abstract description",
        "author": "author username user useralias userid userdisplayname name",
        "deleted": "isdeleted deleted",
        "quotable": "quotable",
        "url": "commenturl commentlink permalink url",
        # `schemas.moderation` reads these.
        "is_hidden": "ishidden hidden",
        "is_spam": "isspam spam",
        "is_removed": "isremoved removed dead",
        "is_approved": "isapproved approved commentapproved",
        "status": "moderationstatus status",
        "kind": "commenttype",
        "deleted_at": "deletedat removedat",
        "hidden_at": "hiddenat",
    }
)
