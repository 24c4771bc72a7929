"""YouTube's `commentThreads`, and its `comments` and `videos` where they name their video."""

from collections.abc import Iterator

from gistline.pipelines.sources.formats.adapter import Adapter, Fields, Part, at, listed


def _resource(resource: Fields) -> Iterator[Fields | Part]:
    key, snippet = resource.get("id"), resource["snippet"]
    if "topLevelComment" in snippet:
        video = {"thread_id": snippet.get("videoId") or snippet.get("channelId")}
        comments = [snippet["topLevelComment"], *listed(at(resource, "replies.comments"))]
        yield from (Part(comment, video) for comment in comments)
    elif "title" in snippet:
        about = {name: snippet.get(name) for name in ("title", "description")}
        yield {"type": "article", "thread_id": at(key, "videoId") or key, **about}
    else:
        link = f"https://www.youtube.com/watch?v={snippet.get('videoId')}&lc={key}"
        yield {
            "type": "comment",
            "thread_id": snippet.get("videoId"),
            "comment_id": key,
            "text": snippet.get("textOriginal") or snippet.get("textDisplay"),
            "parent_id": snippet.get("parentId"),
            "likes": snippet.get("likeCount"),
            "at": snippet.get("updatedAt") or snippet.get("publishedAt"),
            "url": link if snippet.get("videoId") else None,
            "hidden": snippet.get("moderationStatus", "published") != "published",
        }


RESOURCE = Adapter(lambda f: isinstance(f.get("snippet"), dict), _resource)
