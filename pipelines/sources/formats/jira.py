"""Jira's REST records, versions 2 and 3, and its XML. Its CSV has rows like any other."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from gistline.pipelines.sources.formats.adapter import Adapter, Fields, at
from gistline.pipelines.sources.formats.rich_text import from_document, from_html


def _issue(issue: Fields) -> Iterator[Fields]:
    fields, key = issue["fields"], issue["key"]
    site, is_api, _ = str(issue.get("self")).partition("/rest/")
    draft = {
        "id": key,
        "title": fields.get("summary"),
        "project": at(fields, "project.key") or str(key).rpartition("-")[0],
        "url": f"{site}/browse/{key}" if is_api else None,
        "created_at": fields.get("created"),
        "updated_at": fields.get("updated"),
    }
    if "description" in fields:
        body = fields["description"]
        draft["body"] = from_document(body) if isinstance(body, dict) else body
    yield draft


def read_item(item: Element) -> Iterator[Fields]:
    key = item.findtext("key")
    draft = {
        "id": key,
        "title": item.findtext("summary"),
        "project": (key or "").strip().rpartition("-")[0],
        "url": item.findtext("link"),
        "created_at": item.findtext("created"),
        "updated_at": item.findtext("updated"),
    }
    if (body := item.findtext("description")) is not None:
        draft["body"] = from_html(body)
    yield draft


REST = Adapter(lambda f: "key" in f and isinstance(f.get("fields"), dict), _issue)
