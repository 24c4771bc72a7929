"""Read GitHub's webhook payloads as issue events."""

from typing import Any

from gistline.schemas.errors import BadRecordError, OtherEventError


def is_webhook(fields: dict[str, Any]) -> bool:
    """Each delivery has a `sender` or a `repository`, and none has an issue's own `body`."""
    return "body" not in fields and (
        isinstance(fields.get("issue"), dict)
        or "hook_id" in fields
        or all(isinstance(fields.get(key), dict) for key in ("sender", "repository"))
    )


def issue_events(payload: dict[str, Any]) -> list[dict[str, Any]]:
    """The issue of an `issues` event. One that was transferred also ends under its old id."""
    events = [issue_fields(payload)]
    changes = payload["changes"] if isinstance(payload.get("changes"), dict) else {}
    for side in ("old", "new"):
        issue, repository = changes.get(f"{side}_issue"), changes.get(f"{side}_repository")
        if isinstance(issue, dict):
            other = issue_fields({"issue": issue, "repository": repository})
            events += [other | {"deleted": side == "old"}] if other["id"] != events[0]["id"] else []
    return events


def issue_fields(payload: dict[str, Any]) -> dict[str, Any]:
    """The issue as it stands after an `issues` event. Other events raise `OtherEventError`."""
    issue = payload.get("issue")
    # A comment's event carries the issue too, and its "deleted" is about the comment.
    if not isinstance(issue, dict) or "comment" in payload:
        raise OtherEventError("other GitHub event")
    if issue.get("pull_request"):
        raise OtherEventError("pull request")
    repository = payload.get("repository")
    project = repository.get("full_name") if isinstance(repository, dict) else None
    project = project or str(issue.get("repository_url")).partition("/repos/")[2]
    if not project:
        raise BadRecordError("repository.full_name: missing")
    if not isinstance(issue.get("number"), int | str):
        raise BadRecordError("issue.number: missing")
    return {
        **{key: issue.get(key) for key in ("body", "title", "created_at", "updated_at")},
        "id": f"{project}#{issue['number']}",
        "project": project,
        "url": issue.get("html_url"),
        "deleted": payload.get("action") in ("deleted", "transferred"),
    }
