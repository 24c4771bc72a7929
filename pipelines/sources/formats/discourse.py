"""Discourse's topics and posts. A topic's first post is its article."""

from collections.abc import Iterator

from gistline.pipelines.sources.formats.adapter import Adapter, Fields, Part, at, listed
from gistline.schemas.errors import OtherEventError

_REGULAR, _WHISPER = 1, 4  # Of a post. The other types are notices, such as "closed this topic".
_LIKE = 2  # Among a post's actions.


def _topic(topic: Fields) -> Iterator[Part]:
    """A reply names its parent by number, so it is linked only if both are in one reply."""
    posts = listed(at(topic, "post_stream.posts"))
    ids = {str(at(post, "post_number")): at(post, "id") for post in posts}
    is_private = topic.get("archetype") == "private_message" or topic.get("deleted_at")
    for post in posts:
        if isinstance(post, dict):
            number = post.get("reply_to_post_number")
            known = {"topic_id": topic.get("id"), "topic_title": topic.get("title")}
            known["reply_to_post_id"] = ids.get(str(number)) if number not in (None, 1) else None
            post = known | post | ({"hidden": True} if is_private else {})
        yield Part(post)


def _post(post: Fields) -> Iterator[Fields]:
    kind = post.get("post_type", _REGULAR)
    if kind not in (_REGULAR, _WHISPER):
        raise OtherEventError("notice in a topic")
    is_hidden = kind == _WHISPER or any(map(post.get, ("hidden", "deleted_at", "user_deleted")))
    text = post.get("cooked") or post.get("raw")
    path = f"/t/{post.get('topic_slug') or '-'}/{post['topic_id']}/{post['post_number']}"
    draft = {
        "thread_id": post["topic_id"],
        "at": post.get("updated_at") or post.get("created_at"),
        "url": post.get("post_url") or path,
    }
    if post["post_number"] == 1:
        about = {"title": post.get("topic_title"), "description": None if is_hidden else text}
        yield draft | {"type": "article", **about}
        return
    actions = (own for own in listed(post.get("actions_summary")) if at(own, "id") == _LIKE)
    yield draft | {
        "type": "comment",
        "comment_id": post.get("id"),
        "text": text,
        "parent_id": post.get("reply_to_post_id"),
        "likes": at(next(actions, None), "count") or post.get("like_count") or 0,
        "hidden": is_hidden,
    }


TOPIC = Adapter(lambda f: isinstance(f.get("post_stream"), dict), _topic)
POST = Adapter(lambda f: "topic_id" in f and "post_number" in f and "cooked" in f, _post)
