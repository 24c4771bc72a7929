"""Each paper's experiment, tiny: every system is trained once, and a kill loses nothing."""

import json
import sys

import pytest
from filelock import FileLock

from benchmarks.pages import put_between_marks
from benchmarks.papers import runs
from benchmarks.papers.attsum import report as attsum_report
from benchmarks.papers.attsum import systems as attsum
from benchmarks.papers.findings import verdict
from benchmarks.papers.thesis import report as thesis_report
from benchmarks.papers.thesis import systems as thesis
from benchmarks.papers.thesis.excerpts import Excerpt
from benchmarks.papers.thesis.scores import RECALL, Scores
from gistline.model_server.threads.writing.drafting import Draft
from gistline.pipelines.sources.locations import find_files
from gistline.training.threads.reading import read_threads
from tests.support import write_lines
from tests.tiny import HEADLINE, ISSUES, VIEWS


@pytest.fixture
def start(tiny_recipe, monkeypatch, out):
    monkeypatch.setattr(runs, "find_recipe", lambda _, name: tiny_recipe(name))
    monkeypatch.setattr(runs, "keep_freed_memory", lambda: None)

    def start(report, plot, file, *options):
        arguments = [file, "--test", file, "--out", out, "--epochs", 1, *options]
        monkeypatch.setattr(sys, "argv", ["experiment", *map(str, arguments)])
        runs.command(None, report, plot)
        return (out / "results.md").read_text()

    return start


@pytest.fixture
def threads(tmp_path):
    def thread(number):
        comments = [{"id": n, "text": text, "likes": 9 * (n == 2)} for n, text in enumerate(VIEWS)]
        return {"thread_id": number, "title": HEADLINE, "comments": comments}

    return write_lines(tmp_path / "threads.jsonl", *map(thread, range(8)))


def test_attsum_resumes_after_a_kill_and_refuses_other_options(start, out, tmp_path, monkeypatch):
    file = write_lines(
        tmp_path / "bugs.jsonl", *(i | {"itape_prediction": i["title"]} for i in ISSUES)
    )
    page = tmp_path / "page.md"
    page.write_text("Before\n<!-- It writes from here -->\nold\n<!-- to here -->\nAfter\n")
    trained, train = [], attsum.train_writer

    def killed_once(training, validation, folder, *others):
        trained.append((folder.name, len(training)))
        if len(trained) == 3:
            raise KeyboardInterrupt
        return train(training, validation, folder, *others)

    def report(given):
        return attsum_report.report(*attsum.titles_of_all(given), given.out)

    monkeypatch.setattr(attsum, "train_writer", killed_once)
    with pytest.raises(SystemExit, match="The same command resumes"):
        start(report, attsum_report.PLOT, file)
    tables = start(report, attsum_report.PLOT, file, "--page", page)

    names = [name for name, _ in trained]
    assert [name for name in set(names) if names.count(name) > 1] == ["NATS"]
    assert {count for name, count in trained if "%" not in name} == {21}
    assert dict(trained)["AttSum, 40%"] == 9
    assert "| iTAPE, fully trained | 100.0 (100.0 to 100.0) |" in tables
    assert page.read_text().endswith(f"{tables}\n<!-- to here -->\nAfter\n")
    assert "<svg" in (tmp_path / attsum_report.PLOT).read_text()
    with pytest.raises(SystemExit, match="other files or options"):
        start(report, attsum_report.PLOT, file, "--max-pairs", 5)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # These threads do not differ.
def test_the_thesis_tests_each_variant_with_likes_hidden_and_given(start, threads, out):
    def report(given):
        summaries, trained = thesis.summaries_of_all(given)
        liked = summaries.drafts[thesis.MOST_LIKED]
        assert {(len(own.comments), own.comments[0]) for own in liked} == {(3, VIEWS[2])}
        return thesis_report.report(summaries, trained, given.out)

    tables = start(report, thesis_report.PLOT, threads)
    given = [n for n in range(1, 9) if len(json.loads((out / f"Model {n}.json").read_text())) == 2]
    assert given == [3, 4, 7, 8]
    assert "16 excerpts, from 8 threads of `threads`" in tables
    assert "| Seq2seq | `seq2seq-small` |" in tables


def test_a_run_that_another_process_has_is_left_until_last(tiny_recipe, monkeypatch, out):
    out.mkdir()
    other, order = FileLock(out / "first.lock"), []

    def train(folder, run):
        order.append(folder.name)
        other.release()
        return runs.Manifest(task="titles", name=run.name, recipe=run.name)

    other.acquire()
    both = dict.fromkeys(["first", "second"], runs.Run("lead", tiny_recipe("lead")))
    done = runs.Experiment([], {}, out).work_off(both, train, lambda folder: {"by": folder.name})
    assert order == ["second", "first"]
    assert done["first"].texts == {"by": "first"}


def test_writing_more_or_repeating_the_headline_wins_nothing_at_equal_length(threads):
    excerpts = [Excerpt("test", own, [], []) for own in read_threads(find_files([threads]))[:1]]
    drafts = {
        "long": [Draft(HEADLINE, [VIEWS[0], VIEWS[2]])],
        "short": [Draft("", [VIEWS[0]])],
        "liked": [Draft("", [VIEWS[2]])],
    }
    scores = Scores(thesis.Summaries(excerpts, drafts))
    assert (scores.as_written("long", RECALL), scores.as_written("short", RECALL)) == ([1], [0])
    assert scores.lead("long", "short", RECALL) == [0]
    assert scores.lead("liked", "long", RECALL) == [1]


@pytest.mark.parametrize(
    ("gains", "expected"),
    [
        ([1, 2, 3] * 9, "**held**"),
        ([-1, -2, 0] * 9, "**did not hold**"),
        ([3, -2] * 9, "within noise"),
    ],
)
def test_a_claim_is_judged_by_its_interval(gains, expected):
    assert verdict(gains) == expected


def test_a_page_without_marks_is_refused_and_left_as_it_is(tmp_path):
    (page := tmp_path / "page.md").write_text("Prose")
    with pytest.raises(OSError, match="lacks the marks"):
        put_between_marks(page, "Tables")
    assert page.read_text() == "Prose"
