"""GitHub's webhooks and GH Archive. Its REST records and `gh`'s are rows like any other."""

from collections.abc import Iterator

from gistline.pipelines.sources.formats.adapter import Adapter, Fields, at
from gistline.schemas import webhooks
from gistline.schemas.errors import OtherEventError


def _archived(event: Fields) -> Iterator[Fields]:
    if event["type"] != "IssuesEvent":
        is_pull = event["type"] == "PullRequestEvent"
        raise OtherEventError("pull request" if is_pull else "other GitHub event")
    yield from webhooks.issue_events(
        event["payload"] | {"repository": {"full_name": at(event, "repo.name")}}
    )


def _comment(_: Fields) -> Iterator[Fields]:
    raise OtherEventError("comment on an issue")


def is_issue(fields: Fields) -> bool:
    """It has an `id` and a `body`, as our events do, but goes by its number."""
    has_marks = not fields.keys().isdisjoint(("html_url", "repository_url", "node_id"))
    return "number" in fields and (
        has_marks or str(fields.get("id")).startswith(("I_", "PR_", "MD"))
    )


ARCHIVE = Adapter(
    lambda f: str(f.get("type")).endswith("Event") and isinstance(f.get("payload"), dict), _archived
)
WEBHOOK = Adapter(
    lambda f: (
        webhooks.is_webhook(f) and not (at(f, "issue.fields") or ("number" in f and "title" in f))
    ),
    webhooks.issue_events,
)
COMMENT = Adapter(lambda f: "issue_url" in f and "node_id" in f and "title" not in f, _comment)
