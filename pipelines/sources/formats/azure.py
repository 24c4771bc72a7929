"""Azure DevOps's work items, from its REST API. Its CSV has rows like any other."""

from collections.abc import Iterator

from gistline.pipelines.sources.formats.adapter import Adapter, Fields, at
from gistline.pipelines.sources.formats.rich_text import from_html

_BODIES = ("System.Description", "Microsoft.VSTS.TCM.ReproSteps")


def _work_item(item: Fields) -> Iterator[Fields]:
    """Its id is unique in the organization. A field that is empty is left out of the reply."""
    fields = item["fields"]
    site, is_api, _ = str(item.get("url")).partition("/_apis/")
    link = f"{site}/_workitems/edit/{item.get('id')}" if is_api else None
    yield {
        "id": item.get("id", fields.get("System.Id")),
        "title": fields.get("System.Title"),
        "body": next(filter(None, (_text(item, name) for name in _BODIES)), None),
        "project": fields.get("System.TeamProject"),
        "url": at(item, "_links.html.href") or link,
        "created_at": fields.get("System.CreatedDate"),
        "updated_at": fields.get("System.ChangedDate"),
    }


def _text(item: Fields, name: str) -> object:
    text, formats = item["fields"].get(name), item.get("multilineFieldsFormat")
    is_markdown = isinstance(formats, dict) and str(formats.get(name)).lower() == "markdown"
    return from_html(text) if isinstance(text, str) and not is_markdown else text


WORK_ITEM = Adapter(
    lambda f: (
        isinstance(f.get("fields"), dict) and any(k.startswith("System.") for k in f["fields"])
    ),
    _work_item,
)
