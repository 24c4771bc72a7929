"""Reddit's API listings. Its CSV exports and dumps have rows like any other."""

from collections.abc import Iterator

from gistline.pipelines.sources.formats.adapter import Adapter, Fields, Part, at, listed
from gistline.schemas.errors import OtherEventError

_KEPT = ("id", "link_id", "parent_id", "body", "score", "permalink")


def _thing(thing: Fields) -> Iterator[Fields | Part]:
    kind, data = thing["kind"], thing["data"]
    if kind == "Listing":
        yield from map(Part, listed(data.get("children")))
    elif kind == "t3":
        about = {"title": data.get("title"), "description": data.get("selftext") or None}
        yield {"type": "article", "thread_id": data.get("id"), "at": _time(data), **about}
    elif kind == "t1":
        own = {
            "created_utc": _time(data),
            "removed": any(map(data.get, ("removed", "spam", "banned_by"))),
        }
        yield Part({key: data.get(key) for key in _KEPT} | own)
        yield from map(Part, listed(at(data, "replies.data.children")))
    else:
        raise OtherEventError("link to more comments" if kind == "more" else "other Reddit record")


def _time(data: Fields) -> object:
    """Old records say only whether they were edited, and not when."""
    edited = data.get("edited")
    return data.get("created_utc") if isinstance(edited, bool) or not edited else edited


THING = Adapter(lambda f: "kind" in f and isinstance(f.get("data"), dict), _thing)
