"""The judges' lessons. Each function yields one kind; `__main__` says how many of each to take."""

import random
from collections.abc import Iterable, Iterator
from itertools import permutations
from pathlib import Path

from gistline.model_server.sentences import count_words, split_sentences
from gistline.training.points.corpus.labels import Group, Labelled, read_lines
from gistline.training.points.lessons import Claim, LabelledComment, LabelledThread, Labels

Lessons = Iterator[LabelledThread]

FLAGS = ("insult", "sarcasm", "accusation", "empty")

_COARSE = 0.25  # Swearing or scorn with no abuse: it may give a point, but is not to be quoted.
_LONG_WORDS = 80
_UNTITLED = 0.2
_NOT_ALONE = {"garbled", "unclear", "insult"}
_SAME: Labels = {"supports": 1, "same": 1}
_AGREES: Labels = {"supports": 1, "same": 0}
_OPPOSES: Labels = {"opposes": 1, "same": 0}
_NEITHER: Labels = {"neither": 1, "same": 0}
_SOUND: Labels = dict.fromkeys(FLAGS, 0) | {"alone": 1}


def lesson(
    thread_id: str, title: str | None, text: str, labels: Labels, claim: str = ""
) -> LabelledThread:
    comment = LabelledComment(id="1", text=text)
    if claim:
        comment.claims = [Claim(text=claim, labels=labels)]
    else:
        comment.labels = labels
    return LabelledThread(thread_id=thread_id, title=title, comments=[comment])


def comments(groups: Iterable[Group], *, flagged: bool) -> Lessons:
    for group in groups:
        for comment in group.comments:
            if bool(comment.flags) == flagged:
                labels: Labels = {flag: flag in comment.flags for flag in FLAGS}
                if "coarse" in comment.flags:
                    labels["insult"] = _COARSE
                if len(comment.sentences) == 1:
                    labels["alone"] = bool(comment.alone)
                yield lesson(group.thread_id, group.title, comment.text, labels)


def long_comments(groups: Iterable[Group]) -> Lessons:
    """A mixture favours short lessons, and then a long comment has more chances to be stopped."""
    for group in groups:
        long = [comment for comment in group.comments if count_words(comment.text) > _LONG_WORDS]
        for flagged in (True, False):
            yield from comments([group.model_copy(update={"comments": long})], flagged=flagged)


def some_untitled(lessons: Lessons, rng: random.Random) -> Lessons:
    """A comment is no ruder for having no headline."""
    for own in lessons:
        yield own.model_copy(update={"title": None}) if rng.random() < _UNTITLED else own


def sentences(groups: Iterable[Group], *, alone: bool) -> Lessons:
    for group in groups:
        for comment in group.comments:
            for place, text in enumerate(comment.sentences):
                if (place in comment.alone) == alone and count_words(text) >= 4:
                    labels: Labels = _SOUND if alone else {"alone": 0}
                    yield lesson(group.thread_id, group.title, text, labels)


def written_points(groups: Iterable[Group]) -> Lessons:
    for group in groups:
        for comment in group.comments:
            if comment.point:
                yield lesson(group.thread_id, group.title, comment.point, _SOUND)


def stances(groups: Iterable[Group], stance: str, *, of_points: bool = False) -> Lessons:
    """Each point against the other comments of its group, or against their points."""
    for group in groups:
        for own, other in permutations(group.comments, 2):
            text = other.point if of_points else other.text
            if own.point and text and (labels := _stance(own, other)) and stance in labels:
                yield lesson(group.thread_id, group.title, text, labels, own.point)


def _stance(own: Labelled, other: Labelled) -> Labels | None:
    """None where the labels of the two directions disagree."""
    if other.id in own.same:
        return _SAME
    if other.id in own.agree:
        return _AGREES
    if other.id in own.oppose:
        return _OPPOSES
    return None if own.id in (*other.same, *other.agree, *other.oppose) else _NEITHER


def drafts(groups: Iterable[Group], *, alone: bool = False) -> Lessons:
    """The writer's real drafts and readers' sentences, against their comments or by themselves."""
    for group in groups:
        for comment in group.comments:
            for draft, faults in comment.drafts.items():
                if alone:
                    labels: Labels = {"alone": _NOT_ALONE.isdisjoint(faults)}
                    yield lesson(group.thread_id, group.title, draft, labels)
                else:
                    labels = {"faithful": set(faults) <= {"minor"}, "same": not faults}
                    if set(faults) - {"minor"}:
                        del labels["same"]
                    yield lesson(group.thread_id, group.title, comment.text, labels, draft)


def own_points(groups: Iterable[Group]) -> Lessons:
    for group in groups:
        for c in group.comments:
            if c.point:
                yield lesson(group.thread_id, group.title, c.text, _SAME | {"faithful": 1}, c.point)


def foreign_points(groups: Iterable[Group], rng: random.Random) -> Lessons:
    """Another comment's point is no account of this one, and nor is the headline."""
    for group in groups:
        for own, other in permutations(group.comments, 2):
            labels = _stance(own, other)
            if own.point and labels and not labels["same"]:
                labels = labels | {"faithful": 0}
                yield lesson(group.thread_id, group.title, other.text, labels, own.point)
        if group.title and not group.title.endswith("?"):
            text, labels = rng.choice(group.comments).text, {"faithful": 0, "same": 0}
            yield lesson(group.thread_id, group.title, text, labels, group.title + ".")


def opposite_sides(data: Path, groups: Iterable[Group]) -> Lessons:
    """A point against comments that people put on the other side: they do not support it."""
    debates = read_lines(data, "stance/train-nyt-debates")
    sides = {(t["thread_id"], c["id"]): c["side"] for t in debates for c in t["comments"]}
    for group in groups:
        for own, other in permutations(group.comments, 2):
            pair = {sides.get((group.thread_id, comment.id)) for comment in (own, other)}
            if pair == {0, 1} and own.point and _stance(own, other) == _NEITHER:
                labels: Labels = {"neither": 0.7, "opposes": 0.3, "same": 0}
                yield lesson(group.thread_id, group.title, other.text, labels, own.point)


def debate_sides(data: Path, rng: random.Random) -> Lessons:
    for thread in read_lines(data, "stance/train-nyt-debates"):
        for comment in thread["comments"]:
            side = rng.randrange(2)
            labels: Labels = {"supports" if side == comment["side"] else "opposes": 1}
            claim = thread["sides"][side].rstrip(".") + "."
            yield lesson(thread["thread_id"], thread["title"], comment["text"], labels, claim)


def key_points(data: Path, rng: random.Random) -> Lessons:
    """Each argument that matches a key point, and another that does not."""
    rows = list(read_lines(data, "keypoints/train-argkp"))
    for row in rows:
        if row["label"] or rng.random() < 0.15:
            labels: Labels = _SAME if row["label"] else {"same": 0}
            claim = row["key_point"] + "."
            yield lesson(f"argkp/{row['topic']}", row["topic"], row["argument"], labels, claim)


def perspectives(data: Path, rng: random.Random) -> Lessons:
    for row in read_lines(data, "keypoints/perspectrum"):
        key, title = f"perspectrum/{row['id']}", row["claim"]
        for cluster in row["clusters"]:
            view, *others = rng.sample(cluster["perspectives"], len(cluster["perspectives"]))
            labels = _AGREES if cluster["stance"] == "support" else _OPPOSES
            yield lesson(key, None, view, labels, title.rstrip(".") + ".")
            if others and rng.random() < 0.5:
                yield lesson(key, title, view, _SAME, others[0])


def moderated(data: Path, name: str, titles: list[str | None], rng: random.Random) -> Lessons:
    """The sets have no headlines. They get any, or the judge would learn to look for none."""
    for row in read_lines(data, f"moderation/{name}"):
        given = row["labels"]
        is_abuse = "spans" in given or given.get("label") or given.get("hate", "none") != "none"
        if is_abuse or name != "fox-news":  # What is not hateful there can still be rude.
            labels: Labels = {"insult": bool(is_abuse)}
            yield lesson(f"{name}/{row['id']}", rng.choice(titles), row["text"], labels)


def toxic_sentences(data: Path, titles: list[str | None], rng: random.Random) -> Lessons:
    """Without these, the judge takes any one well-formed sentence for a civil one."""
    for row in read_lines(data, "moderation/toxic-spans"):
        marked = [row["text"][start:end] for start, end in row["labels"]["spans"]]
        for text in split_sentences(row["text"], "en"):
            if count_words(text) in range(7, 30) and any(span in text for span in marked):
                labels: Labels = {"insult": 1, "alone": 0}
                yield lesson(f"toxic-spans/{row['id']}", rng.choice(titles), text, labels)
