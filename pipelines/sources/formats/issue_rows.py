"""Issues with recognisable column names: GitHub's and GitLab's records, and any flat table."""

import re
from collections.abc import Iterator

from gistline.pipelines.sources.formats.adapter import Fields, at
from gistline.pipelines.sources.formats.rich_text import from_html
from gistline.schemas.columns import ISSUE_COLUMNS
from gistline.schemas.errors import OtherEventError
from gistline.schemas.spelling import flag

_ISSUE_URL = re.compile(
    r"https?://[^/]+/(?:(?:api/v\d/)?repos/(?=[^/]+/[^/]+/\w+/\d))?(?!api/)([^/]+/.+?)(?:/-)?"
    r"/(issues|work_items|pulls?|merge_requests)/(\d+)/?"
)
_READABLE_ID = re.compile(r"[^\W\d]\w*-\d+")
_JIRA_KEY = re.compile(r"([A-Z][A-Z0-9_]+)-\d+")


def read_row(fields: Fields) -> Iterator[Fields]:
    draft = ISSUE_COLUMNS.pick(fields)
    if (steps := draft.pop("steps", None)) and _is_blank(draft.get("body")):
        draft["body"] = steps
    if _READABLE_ID.fullmatch(str(readable := draft.pop("readable_id", None))):
        draft["key"] = readable  # Linear's and YouTrack's `id` is their database's.
    link = _ISSUE_URL.fullmatch(str(draft.get("url")))
    if _is_pull(draft.pop("pull", None)) or (link and link[2].startswith(("pull", "merge"))):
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
        if link and "number" not in given and "#" not in str(given.get("id")).lstrip("#"):
            draft["number"] = link[3]
    yield draft | {"project": project}


def _is_blank(body: object) -> bool:
    """An editor for HTML leaves `<div><br></div>` in a field that was emptied."""
    return not (from_html(body) if isinstance(body, str) and body.startswith("<") else body)


def _is_pull(mark: object) -> bool:
    """It is a flag, or what links to the pull request."""
    try:
        return bool(flag(mark))
    except ValueError:
        return bool(mark)


def _name_of(project: object) -> object:
    if isinstance(project, dict):
        names = (at(project, key) for key in ("nameWithOwner", "full_name", "key", "name"))
        return next(filter(None, names), None)
    return (
        re.sub(r"^https?://[^/]+/(?:(?:api/v3/)?repos/)?", "", project)
        if isinstance(project, str)
        else project
    )
