"""`python -m gistline.training.points.corpus DATA OUT` writes each part's lessons into OUT.

DATA holds the public sets, under the names that docs/training.md lists.
"""

import random
import sys
from collections.abc import Iterable
from pathlib import Path

from gistline.model_server.sentences import count_words
from gistline.training.points.corpus import judging
from gistline.training.points.corpus.labels import (
    Group,
    invented_groups,
    is_held_out,
    public_groups,
)
from gistline.training.points.corpus.writing import writer_lessons
from gistline.training.points.lessons import LabelledThread

Mixture = list[tuple[int, Iterable[LabelledThread]]]

_CHEAP_WORDS = 45


def mixed(mixture: Mixture, rng: random.Random) -> list[LabelledThread]:
    """So many of each kind. Training pays by the token, so short lessons are likelier."""
    lessons = []
    for count, kind in mixture:

        def lot(lesson: LabelledThread) -> float:
            return rng.expovariate(1) * max(_CHEAP_WORDS, count_words(lesson.comments[0].text)) ** 2

        lessons += sorted((x for x in kind if not is_held_out(x.thread_id)), key=lot)[:count]
    return rng.sample(lessons, len(lessons))


def of_groups(groups: list[Group], scale: float) -> Mixture:
    shares = [
        (1200, judging.comments(groups, flagged=True)),
        (900, judging.comments(groups, flagged=False)),
        (600, judging.sentences(groups, alone=True)),
        (900, judging.sentences(groups, alone=False)),
        (150, judging.written_points(groups)),
        (150, judging.own_points(groups)),
        (1700, judging.stances(groups, "supports")),
        (1200, judging.stances(groups, "opposes")),
        (1500, judging.stances(groups, "neither")),
        (600, judging.stances(groups, "supports", of_points=True)),
        (450, judging.stances(groups, "opposes", of_points=True)),
        (450, judging.stances(groups, "neither", of_points=True)),
    ]
    return [(round(scale * count), kind) for count, kind in shares]


def main(data: Path, out: Path) -> None:
    rng = random.Random(0)
    groups = [*public_groups(data), *invented_groups()]
    english, spanish, korean = ([g for g in groups if g.lang == c] for c in ("en", "es", "ko"))
    real = [group for group in english if not group.thread_id.startswith("invented/")]
    invented = [group for group in english if group.thread_id.startswith("invented/")]
    wrongdoing, forums = (list(invented_groups(name)) for name in ("wrongdoing", "forums"))
    graded = list(public_groups(data, "graded"))
    titles = [group.title for group in english]
    written = writer_lessons(groups, data, rng)
    files = {"writer": [lesson for lesson in written if not is_held_out(lesson.thread_id)]}
    mixtures: dict[str, Mixture] = {
        "judge": [
            *of_groups(english, 1),
            (300, judging.opposite_sides(data, english)),
            (400, judging.debate_sides(data, rng)),
            (300, judging.key_points(data, rng)),
            (300, judging.perspectives(data, rng)),
            (350, judging.moderated(data, "toxic-spans", titles, rng)),
            (80, judging.moderated(data, "fox-news", titles, rng)),
        ],
        "judge-drafts": [
            (2000, judging.drafts(english)),
            (2000, judging.drafts(english, alone=True)),
            (100, judging.foreign_points(english, rng)),
            *of_groups(real, 0.15),
            *of_groups(invented, 0.13),
            (200, judging.moderated(data, "toxic-spans", titles, rng)),
        ],
        "judge-insults": [
            (330, judging.toxic_sentences(data, titles, rng)),
            (200, judging.sentences(english, alone=True)),
            (70, judging.drafts(english)),
            (70, judging.drafts(english, alone=True)),
            *of_groups(english, 0.045),
        ],
        "judge-multilingual": [
            *of_groups(spanish, 0.6),
            *of_groups(korean, 0.12),
            *of_groups(english, 0.03),
            (200, judging.own_points(spanish + korean)),
            (280, judging.foreign_points(spanish + korean, rng)),
            (450, judging.moderated(data, "beep-ko", [None, *(g.title for g in korean)], rng)),
            (120, judging.moderated(data, "toxic-spans", titles, rng)),
        ],
        "judge-screen": [
            (1600, judging.some_untitled(judging.comments(real, flagged=False), rng)),
            (900, judging.some_untitled(judging.comments(real, flagged=True), rng)),
            (450, judging.some_untitled(judging.long_comments(real), rng)),
            (300, judging.moderated(data, "toxic-spans", [None], rng)),
            (100, judging.toxic_sentences(data, titles, rng)),
            (300, judging.sentences(real, alone=True)),
            (200, judging.written_points(real)),
            (100, judging.drafts(english)),
            (100, judging.drafts(english, alone=True)),
            *of_groups(real, 0.25),
            *of_groups(invented, 0.06),
        ],
        "judge-wrongdoing": [
            (250, judging.comments(wrongdoing, flagged=True)),
            (250, judging.comments(wrongdoing, flagged=False)),
            (500, judging.some_untitled(judging.comments(real, flagged=False), rng)),
            (500, judging.some_untitled(judging.comments(real, flagged=True), rng)),
            (150, judging.long_comments(real)),
            (120, judging.moderated(data, "toxic-spans", titles, rng)),
            (120, judging.toxic_sentences(data, titles, rng)),
            (200, judging.written_points(real)),
            (150, judging.drafts(english)),
            (150, judging.drafts(english, alone=True)),
            (200, judging.opposite_sides(data, english)),
            (300, judging.debate_sides(data, rng)),
            *of_groups(real, 0.3),
            *of_groups(invented, 0.04),
        ],
        "judge-graded": [
            (3800, judging.drafts(graded)),
            (3200, judging.drafts(graded, alone=True)),
            (400, judging.some_untitled(judging.comments(graded, flagged=False), rng)),
            (300, judging.some_untitled(judging.comments(graded, flagged=True), rng)),
            (80, judging.comments(wrongdoing, flagged=True)),
            (80, judging.comments(wrongdoing, flagged=False)),
            (100, judging.toxic_sentences(data, titles, rng)),
            (100, judging.moderated(data, "toxic-spans", titles, rng)),
            (100, judging.foreign_points(real, rng)),
            (200, judging.opposite_sides(data, english)),
            (300, judging.debate_sides(data, rng)),
            *of_groups(real, 0.2),
            *of_groups(invented, 0.03),
        ],
        "judge-forums": [
            *of_groups(forums, 0.5),
            (200, judging.own_points(forums)),
            (100, judging.foreign_points(forums, rng)),
            *of_groups(spanish, 0.1),
            *of_groups(korean, 0.03),
            (150, judging.moderated(data, "beep-ko", [None, *(g.title for g in korean)], rng)),
            # Real comments are untidier than invented ones, and that lesson crosses languages.
            (700, judging.some_untitled(judging.comments(real, flagged=False), rng)),
            (600, judging.some_untitled(judging.comments(real, flagged=True), rng)),
            (150, judging.moderated(data, "toxic-spans", [None], rng)),
            *of_groups(real, 0.08),
        ],
    }
    files |= {name: mixed(mixture, rng) for name, mixture in mixtures.items()}
    out.mkdir(parents=True, exist_ok=True)
    for name, lessons in files.items():
        lines = (lesson.model_dump_json(exclude_defaults=True) + "\n" for lesson in lessons)
        (out / f"{name}.jsonl").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
