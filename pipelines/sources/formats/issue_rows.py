"""Issues with recognisable column names: GitHub's and GitLab's records, and any flat table."""

import re
from collections.abc import Iterator

from gistline.pipelines.sources.formats.adapter import Fields, at
from gistline.pipelines.sources.formats.columns import Synonyms
from gistline.pipelines.sources.formats.spelling import identifier, is_yes
from gistline.schemas.errors import OtherEventError

COLUMNS = Synonyms(
    {
        "key": "issuekey key bugid",
        "number": "iid number issuenumber issueid ticketnumber ticketid workitemid #",
        "id": "id ticket bug issue no",
        "body": "body description issuebody issuedescription bugdescription longdescription "
        "longdesc bodytext details reprosteps stepstoreproduce content text message report",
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

_ISSUE_URL = re.compile(
    r"https?://[^/]+/(?:(?:api/v\d/)?repos/(?=[^/]+/[^/]+/\w+/\d))?(?!api/)([^/]+/.+?)(?:/-)?"
    r"/(issues|work_items|pulls?|merge_requests)/(\d+)/?"
)
_JIRA_KEY = re.compile(r"([A-Z][A-Z0-9_]+)-\d+")


def read_row(fields: Fields) -> Iterator[Fields]:
    draft = COLUMNS.pick(fields)
    link = _ISSUE_URL.fullmatch(str(draft.get("url")))
    if is_yes(draft.pop("pull", None)) or (link and link[2].startswith(("pull", "merge"))):
        raise OtherEventError("pull request")
    project = link[1] if link else _name_of(draft.get("project"))
    given = {name: draft.pop(name) for name in ("key", "number", "id") if name in draft}
    if given.get("key"):
        draft["id"] = given["key"]
        jira = _JIRA_KEY.fullmatch(str(given["key"]))
        project = jira[1] if jira else project
    elif given or link:
        # A tracker's `id` is often its database's, and the link then has the number.
        draft["number"] = given.get("number", given.get("id"))
        if link and "number" not in given and "#" not in str(identifier(given.get("id"))):
            draft["number"] = link[3]
    yield draft | {"project": project}


def _name_of(project: object) -> object:
    if isinstance(project, dict):
        names = (at(project, key) for key in ("nameWithOwner", "full_name", "key", "name"))
        return next(filter(None, names), None)
    return (
        re.sub(r"^https?://[^/]+/(?:(?:api/v3/)?repos/)?", "", project)
        if isinstance(project, str)
        else project
    )
