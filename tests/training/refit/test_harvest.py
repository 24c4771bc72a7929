"""What a refit may learn from, and how it is split."""

import time
from itertools import count

import pytest

from gistline.pipelines.core.freshness import Timing
from gistline.pipelines.drivers.backfill import backfill
from gistline.pipelines.settings import Hints, Settings
from gistline.training.refit.examples import REGRESSION_SETS, Example, Sources, TooLittleDataError
from gistline.training.refit.issue_harvest import harvest_issues
from gistline.training.refit.split import Memory, Split, split_by_time
from gistline.training.refit.thread_harvest import harvest_threads
from gistline.training.refit.threads import ThreadCourse
from gistline.training.refit.titles import TitleCourse
from gistline.training.refit.workspace import resumed_or_new
from tests.faults.fragile import lead_model
from tests.support import BODY, BUSES, OTHER_BODY, SHOPS, comment, delete, holds, write_lines

TITLE, OTHER_TITLE = "Images in tables are missing from PDF files", "Preview window leaks memory"
DAY = 86_400


@pytest.fixture
def file_of(tmp_path):
    numbers = count()
    return lambda *records: write_lines(tmp_path / f"{next(numbers)}.jsonl", *records)


@pytest.fixture
def fill(file_of, out, tmp_path):
    lead = lead_model(tmp_path / "lead")
    return lambda *issues, **options: backfill(
        "issues", [file_of(*issues)], Settings(out, models=(lead,), **options)
    )


def sources(*inputs):
    return Sources.of(list(map(str, inputs)), Hints())


def titles_in(*inputs):
    return {e.item.id: e.item.title for e in harvest_issues(sources(*inputs)).examples}


def test_bodies_are_kept_only_on_request_and_go_when_asked(fill, out):
    issue = {"id": 1, "title": TITLE, "body": f"{BODY} Zebra crossing."}
    fill(issue)
    assert titles_in(out) == {}
    fill(issue, keep_text=True)
    fill(issue)
    assert titles_in(out) == {"1": TITLE}
    fill(issue, keep_text=False)
    assert not holds(out, "Zebra")


def test_a_deleted_issue_is_purged_and_left_out_of_archives_too(fill, file_of, out):
    issues = [
        {"id": 1, "title": TITLE, "body": f"{BODY} Zebra crossing."},
        {"id": 2, "title": OTHER_TITLE, "body": OTHER_BODY},
    ]
    fill(*issues, keep_text=True)
    fill({"id": 1, "deleted": True})
    assert not holds(out, "Zebra")
    assert titles_in(out, file_of(*issues)) == {"2": OTHER_TITLE}


def test_an_edited_title_is_marked_and_an_adopted_suggestion_is_left_out(fill, file_of, out):
    first = [{"id": 1, "body": BODY}, {"id": 2, "body": OTHER_BODY}]
    fill(*({"title": "help", "updated_at": 1} | issue for issue in first), keep_text=True)
    assert harvest_issues(sources(out)).left_out == {"poor or foreign title": 2}
    later = [
        first[0] | {"title": TITLE, "updated_at": 2},
        first[1] | {"title": OTHER_BODY.lower().rstrip("."), "updated_at": 2},
    ]
    from_archive = harvest_issues(sources(out, file_of(*later)))
    fill(*later, keep_text=True)
    fill(first[0] | {"title": "An older title of the export", "updated_at": 0}, keep_text=True)
    for harvest in (from_archive, harvest_issues(sources(out))):
        assert [(e.item.title, e.is_edited) for e in harvest.examples] == [(TITLE, True)]
        assert harvest.left_out == {"our own suggestion": 1}


def test_copies_of_each_other_or_of_the_regression_set_are_left_out(file_of):
    regression = TitleCourse().regression_set([REGRESSION_SETS / "titles.jsonl"])
    known = regression[0].item
    file = file_of(
        {"id": "copy", "title": "PDF export drops images", "body": BODY.upper(), "created_at": 3},
        {"id": "first", "title": TITLE, "body": BODY, "created_at": 1},
        {"id": "second", "title": OTHER_TITLE, "body": OTHER_BODY, "created_at": 2},
        {"id": "leak", "title": known.title, "body": known.body},
    )
    harvest = harvest_issues(sources(file)).distinct(regression)
    assert [example.item.id for example in harvest.examples] == ["second", "first"]
    assert harvest.left_out == {"duplicate": 2}
    assert len(ThreadCourse(0, None).regression_set([REGRESSION_SETS / "threads.jsonl"])) == 8


@pytest.mark.parametrize("archive_after", [0, DAY])
def test_threads_come_settled_and_without_deleted_text(file_of, out, archive_after):
    def thread(name, at):
        texts = [BUSES, SHOPS, BODY, OTHER_BODY]
        return [comment(n, text, likes=n, at=at, thread=name) for n, text in enumerate(texts)]

    events = [*thread("old", 1), *thread("busy", time.time()), *thread("gone", 1)]
    later = [delete(1, "old"), delete(None, "gone"), comment(0, BUSES, 50, at=2, thread="old")]
    settings = Settings(out, timing=Timing(archive_after=archive_after))
    backfill("threads", [file_of(*events, *later)], settings)
    for inputs in ([out], [file_of(*events), out]):
        (example,) = harvest_threads(sources(*inputs), DAY, ("en",)).examples
        found = [(c.text, c.likes) for c in example.item.thread.comments]
        assert found == [(BUSES, 50), (BODY, 2), (OTHER_BODY, 3)]


def test_the_newest_that_were_never_learned_are_held_out_and_older_ones_are_mixed_in():
    examples = [Example(f"n{n}", f"k{n}", frozenset(), -n, None) for n in range(60)]
    learned = {f"{kind}{n}" for n in range(30, 60) for kind in "nk"} | {"n0"}  # Since retitled.
    memory = Memory(learned=learned, seen={f"k{n}" for n in range(20, 60)})
    split = split_by_time(examples, memory, min_new=20, max_held=600)
    assert split.held_out == [f"k{n}" for n in range(1, 7)]
    assert [key for key in split.training if key not in learned] == [
        f"k{n}" for n in (0, *range(7, 30))
    ]
    assert split.older == sum(key in learned for key in split.training[3::4]) == 8
    with pytest.raises(TooLittleDataError, match="20 of 60"):
        split_by_time(examples, memory, min_new=21, max_held=600)


def test_a_checkpoint_is_dropped_if_it_has_learned_from_deleted_text(tmp_path):
    first = Split(training=["a", "b"], older=0, held_out=["c"], new=[])
    second = first.model_copy(update={"training": ["a"]})
    resumed_or_new(tmp_path / "work", "same", "abc", lambda: first)
    (checkpoint := tmp_path / "work" / "checkpoint").touch()
    assert resumed_or_new(tmp_path / "work", "same", "abcd", lambda: second) == first
    assert checkpoint.exists()
    assert resumed_or_new(tmp_path / "work", "same", "acd", lambda: second) == second
    assert not checkpoint.exists()
