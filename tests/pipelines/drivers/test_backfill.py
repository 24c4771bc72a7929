"""The backfill through Beam and the shipped models, in process."""

import gzip
import json

import pytest

from gistline.model_server.engines import Engine
from gistline.model_server.titles import writer
from gistline.pipelines.drivers import backfill as driver
from gistline.pipelines.settings import Settings
from gistline.pipelines.transforms import inference
from gistline.schemas.errors import GistlineError
from tests.support import (
    BODY,
    BUSES,
    CUSTOMERS,
    ON_TIME,
    OTHER_BODY,
    SHOPS,
    all_rows,
    comment,
    current,
    write_lines,
)


@pytest.fixture
def fill(tmp_path, out):
    def fill(kind, *records):
        return driver.backfill(kind, [write_lines(tmp_path / "in.jsonl", *records)], Settings(out))

    return fill


def test_bad_lines_become_rejects_and_their_neighbours_get_titles(fill, out, tmp_path):
    lines = [{"id": 1, "body": BODY}, b"{broken", b"", b'"\xff"', {"id": 2, "body": None}]
    assert (
        str(fill("issues", *lines)) == "4 records read, 2 titles and 0 summaries written, 2 rejects"
    )
    assert {key: row["status"] for key, row in current(out, "titles").items()} == {
        "1": "ok",
        "2": "skipped",
    }
    assert [(row["origin"], row["payload"]) for row in all_rows(out, "rejects")] == [
        (f"{tmp_path}/in.jsonl:2", "{broken"),
        (f"{tmp_path}/in.jsonl:4", r'"\xff"'),
    ]


def test_a_rerun_adds_no_row_and_calls_no_model(fill, out, asked):
    issues = [{"id": 1, "body": OTHER_BODY}, {"id": 1, "body": BODY}, b"{broken"]
    events = [comment(1, BUSES, 3, at=None), comment(1, BUSES, 2, at=None)]
    for _ in range(2):
        fill("issues", *issues)
        fill("threads", *events)
    assert [len(all_rows(out, table)) for table in ("titles", "summaries", "rejects")] == [1, 1, 1]
    assert len(asked) == 2
    assert json.loads(asked[0])["body"] == BODY


def test_an_older_version_never_outranks_a_newer_one(fill, out):
    fill("issues", {"id": 1, "body": BODY, "title": "New", "updated_at": 20})
    tally = fill("issues", {"id": 1, "body": "Old", "updated_at": 10}, {"id": 1, "body": "Untimed"})
    assert tally.skips["older version"] == 2
    assert current(out, "titles")["1"]["original_title"] == "New"


def test_a_new_title_on_the_same_body_is_judged_anew_and_keeps_the_suggestion(fill, out, asked):
    fill("issues", {"id": 1, "body": BODY, "title": "Bug"})
    fill("issues", {"id": 1, "body": BODY, "title": "PDF export drops images"})
    first, second = all_rows(out, "titles")
    assert (first["title_problems"], second["title_problems"]) == (["too short", "vague"], [])
    assert (second["title"], second["revision"], len(asked)) == (first["title"], 2, 2)
    assert first["advice"] != second["advice"] == "keep"


def test_a_deleted_issue_keeps_no_text_and_stays_deleted(fill, out):
    fill("issues", {"id": 1, "body": BODY, "title": "Secret", "updated_at": 50})
    fill("issues", {"id": 1, "deleted": True}, {"id": 1, "body": BODY, "updated_at": 99})
    row = current(out, "titles")["1"]
    assert (row["status"], row["title"], row["original_title"]) == ("deleted", None, None)


def test_a_record_that_makes_the_model_raise_is_rejected_alone(fill, out, monkeypatch):
    prepare = writer.prepare_body
    monkeypatch.setattr(
        writer, "prepare_body", lambda b, n: 1 / 0 if b == "poison" else prepare(b, n)
    )
    fill("issues", {"id": 1, "body": "poison"}, {"id": 2, "body": BODY})
    (rejected,) = all_rows(out, "rejects")
    assert rejected["origin"].endswith(":1")
    assert list(current(out, "titles")) == ["2"]


def test_an_interrupted_backfill_resumes_where_it_stopped(fill, out, asked, monkeypatch):
    issues = [{"id": 1, "body": BODY}, {"id": 2, "body": OTHER_BODY}]
    answer = Engine.answer

    def only_once(engine, batch):
        if asked:
            raise GistlineError("interrupted")
        return answer(engine, batch)

    with monkeypatch.context() as patch:
        patch.setitem(inference.BATCH_SIZES, "titles", 1)
        patch.setattr(Engine, "answer", only_once)
        with pytest.raises(GistlineError, match="interrupted"):
            fill("issues", *issues)
    assert len(all_rows(out, "titles")) == 1
    fill("issues", *issues)
    assert len(all_rows(out, "titles")) == len(asked) == 2


def test_a_truncated_gzip_file_costs_only_its_lost_end(tmp_path, out):
    lines = "".join(json.dumps({"id": n, "body": "", "title": f"{n**9}"}) + "\n" for n in range(99))
    packed = gzip.compress(lines.encode())
    (tmp_path / "cut.gz").write_bytes(packed[: len(packed) // 2])
    driver.backfill("issues", [tmp_path / "cut.gz"], Settings(out))
    (rejected,) = all_rows(out, "rejects")
    read = len(current(out, "titles"))
    assert 30 < read < 99
    assert rejected["origin"].endswith(f"cut.gz:{read + 1}")
    assert rejected["reason"].startswith("damaged gzip file")


def test_a_thread_is_summarized_once_from_all_its_parts(fill, out, monkeypatch):
    monkeypatch.setattr(driver, "_RECORDS_PER_PART", 1)
    whole = {"thread_id": "t", "title": "News", "comments": [{"id": 2, "text": SHOPS, "likes": -2}]}
    fill("threads", comment(1, BUSES, 7), whole)
    (row,) = all_rows(out, "summaries")
    assert (row["title"], row["comment_count"], row["total_likes"]) == ("News", 2, 5)


def test_a_small_change_in_likes_updates_the_counts_without_a_model_call(fill, out, asked):
    def likes(count, at):
        return {"type": "likes", "thread_id": "t", "comment_id": 2, "count": count, "at": at}

    fill("threads", comment(1, BUSES, 1040), comment(2, SHOPS, 960))
    fill("threads", likes(1000, at=2))
    row = current(out, "summaries")["t"]
    assert (row["total_likes"], row["viewpoints"][1]["like_share"]) == (2040, 1000 / 2040)
    assert len(asked) == 1

    fill("threads", likes(5000, at=3))
    assert current(out, "summaries")["t"]["viewpoints"][0]["text"] == SHOPS
    assert len(asked) == 2


def test_edited_and_deleted_text_leaves_the_summary_and_the_state(fill, out):
    edit = "Cyclists deserve a protected lane of their own on the high street before anyone else."
    fill("threads", comment(1, BUSES, 9), comment(2, SHOPS, 5))
    fill(
        "threads", comment(1, edit, 9, at=2), {"type": "delete", "thread_id": "t", "comment_id": 2}
    )
    row = current(out, "summaries")["t"]
    assert [viewpoint["text"] for viewpoint in row["viewpoints"]] == [edit]
    assert (row["comment_count"], row["total_likes"]) == (1, 9)

    fill("threads", {"type": "delete", "thread_id": "t"})
    fill("threads", comment(3, BUSES, at=99))
    row = current(out, "summaries")["t"]
    assert (row["status"], row["summary"], row["viewpoints"]) == ("deleted", None, [])
    stored = (out / "_state" / "state.sqlite").read_bytes()
    assert not any(text.encode() in stored for text in (ON_TIME, CUSTOMERS, "protected lane"))


def test_a_flag_takes_a_comment_out_of_the_summary_before_any_model_answers(fill, out, asked):
    fill("threads", comment(1, BUSES, 9), comment(2, SHOPS, 5))
    fill("threads", comment(1, BUSES, 9, at=2) | {"quotable": False})
    rows = sorted(all_rows(out, "summaries"), key=lambda row: row["revision"])
    assert [ON_TIME in row["summary"] for row in rows] == [True, False, False]
    assert (rows[-1]["comment_count"], rows[-1]["total_likes"]) == (2, 14)
    assert BUSES.encode() not in asked[-1]


def test_a_new_word_list_reaches_the_threads_that_are_already_summarized(fill, out, tmp_path):
    fill(
        "threads",
        comment(1, f"{BUSES}\n\nTrolleybuses would also be fine.", 9),
        comment(2, SHOPS, 5),
    )
    assert ON_TIME in current(out, "summaries")["t"]["summary"]
    words = tmp_path / "words.txt"
    words.write_text("trolleyb*\n")
    other = write_lines(tmp_path / "other.jsonl", comment(1, SHOPS, thread="other"))
    driver.backfill("threads", [other], Settings(out, blocked_words=words))
    row = current(out, "summaries")["t"]
    assert [viewpoint["text"] for viewpoint in row["viewpoints"]] == [SHOPS]
    assert row["input_hash"]
