"""Tell our own events from exports that look much like them.

Events go on as they are, so that a file and a topic give the same rows and the same rejects.
"""

from contextlib import suppress

from gistline.pipelines.core.record import Kind
from gistline.pipelines.sources.formats import comment_rows, github
from gistline.pipelines.sources.formats.adapter import Fields
from gistline.pipelines.sources.formats.calendar import Calendar
from gistline.schemas.columns import COMMENT_COLUMNS, ISSUE_COLUMNS
from gistline.schemas.fields import parse_time
from gistline.schemas.mapping import THREAD_TYPES


def is_event(kind: Kind, fields: Fields) -> bool:
    if kind == "issues":
        is_github = github.is_issue(fields) or github.COMMENT.fits(fields)
        return "id" in fields and ("body" in fields or "deleted" in fields) and not is_github
    if isinstance(comments := fields.get("comments"), list) and "type" not in fields:
        return "thread_id" in fields and not any(map(_is_foreign, comments[:1]))
    return "thread_id" in fields and fields.get("type") is not None


def is_faulty_event(
    kind: Kind, fields: Fields, recognised: set[str], *, follows_events: bool
) -> bool:
    """Whether a line that is no event was meant as one. `recognised` has its columns' fields."""
    if kind == "issues":
        has_id = not recognised.isdisjoint(("key", "number", "id", "url"))
        return "thread_id" in fields or ("body" in fields and not has_id)
    is_issue = "body" in fields and recognised.isdisjoint(("likes", "parent_id", "author"))
    is_alone = not (follows_events or is_issue) and fields.get("type") not in THREAD_TYPES
    is_comment = "text" in recognised and ("thread_id" in recognised or is_alone)
    is_row = is_comment or isinstance(fields.get("comments"), list)
    return not (is_row or comment_rows.is_article(dict.fromkeys(recognised)))


def respelled(issue: Fields, calendar: Calendar) -> Fields:
    """A JSON export may share `id` and `body` with our events, and little else."""
    changes: Fields = {}
    for name, value in ISSUE_COLUMNS.pick(issue).items():
        if not isinstance(value, str):
            continue
        if name == "title" and name not in issue:
            changes[name] = value
        elif name.endswith("_at") and not (name in issue and _is_time(value)):
            with suppress(ValueError):
                changes[name] = calendar.time(value)
    return issue | changes if changes else issue


def _is_foreign(comment: object) -> bool:
    """Whether it has its text, but under another name than ours."""
    if not isinstance(comment, dict) or "text" in comment:
        return False
    return "text" in COMMENT_COLUMNS.pick(comment)


def _is_time(value: str) -> bool:
    with suppress(ValueError):
        parse_time(value)
        return True
    return False
