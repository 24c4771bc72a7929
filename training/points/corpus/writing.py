"""The writer's lessons."""

import random
from collections.abc import Iterable, Iterator
from pathlib import Path

from gistline.training.points.corpus.labels import Group, read_lines
from gistline.training.points.lessons import LabelledComment, LabelledThread

_SHARES = {"nyt_rfd": 0.5, "invented": 0.6}  # These are the easiest, so fewer will do.
_GISTS = 120
_KEY_POINTS = 40
_GIST_WORDS = range(8, 23)


def writer_lessons(
    groups: Iterable[Group], data: Path, rng: random.Random
) -> Iterator[LabelledThread]:
    """People's gists and key points are few here, since most lean on their debate's question."""
    for group in groups:
        share = _SHARES.get(group.thread_id.split("/")[0], 1)
        for comment in group.comments:
            if group.lang == "en" and rng.random() < share:
                point = "" if "sarcasm" in comment.flags else comment.point
                yield _lesson(group.thread_id, group.title, comment.text, point, comment.parent)
    gists = [
        _lesson(thread["thread_id"], thread["title"], reason, gist)
        for thread in read_lines(data, "stance/train-nyt-debates")
        for comment in thread["comments"]
        for gist, reason in zip(comment.get("gists", []), comment.get("reasons", []), strict=False)
        if len(gist.split()) in _GIST_WORDS and _is_sentence(gist)
    ]
    yield from rng.sample(gists, _GISTS)
    key_points = [
        _lesson(f"argkp/{row['topic']}", row["topic"], row["argument"], row["key_point"] + ".")
        for row in read_lines(data, "keypoints/train-argkp")
        if row["label"] and _is_sentence(row["key_point"] + ".")
    ]
    yield from rng.sample(key_points, _KEY_POINTS)


def _is_sentence(text: str) -> bool:
    first_person = not {"i", "we", "you", "my", "our"}.isdisjoint(text.lower().split())
    return text[0].isupper() and text.count(".") == 1 and text.endswith(".") and not first_person


def _lesson(
    thread_id: str, title: str | None, text: str, point: str, parent: str | None = None
) -> LabelledThread:
    comments = [LabelledComment(id="1", parent_id="0" if parent else None, text=text, point=point)]
    comments += [LabelledComment(id="0", text=parent)] if parent else []
    return LabelledThread(thread_id=thread_id, title=title, comments=comments)
