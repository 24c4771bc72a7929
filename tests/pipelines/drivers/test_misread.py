"""Files that share a name, rejects that hold deleted text, and input of which nothing is usable."""

import shutil

import pytest

from gistline.pipelines.drivers.backfill import backfill
from gistline.pipelines.drivers.cluster.backfill import backfill_on_cluster
from gistline.pipelines.settings import Hints, Settings
from gistline.pipelines.storage.compaction import compact
from gistline.pipelines.storage.folder import Folder
from gistline.schemas.errors import GistlineError
from tests.faults.fragile import lead_model
from tests.old_release import FIXTURES
from tests.support import BUSES, SHOPS, current, delete, holds, run, write_lines


@pytest.fixture
def saved(tmp_path):
    def saved(name, text):
        (file := tmp_path / name).parent.mkdir(exist_ok=True)
        file.write_bytes(text.encode(errors="surrogateescape"))
        return file

    return saved


@pytest.fixture
def leads(tmp_path):
    tasks = {"issues": "titles", "threads": "threads"}
    return {kind: lead_model(tmp_path / task, task) for kind, task in tasks.items()}


@pytest.fixture(params=["one machine", "cluster"])
def fill(request, out, leads):
    def fill(kind, *files):
        settings = Settings(out, models=(leads[kind],), shards=2)
        if request.param == "cluster":
            return backfill_on_cluster(kind, files, settings, Hints(), Folder.at(out))
        return backfill(kind, files, settings)

    return fill


def likes(out):
    return {key: row["total_likes"] for key, row in current(out, "summaries").items()}


def test_files_with_like_names_keep_their_own_threads_from_run_to_run(fill, saved, out):
    def export(name, text, count):
        return saved(name, f"id,text,likes\n1,{text},{count}\n")

    fill("threads", export("b/talk.csv", BUSES, 1), export("b/talk.2.csv", "Another.", 2))
    fill("threads", export("a/talk.csv", SHOPS, 3), export("b/talk.csv", "It was edited.", 4))
    fill("threads", export("moved/talk.csv", "It was edited.", 5))
    assert likes(out) == {"talk": 5, "b/talk.2.csv": 2, "a/talk.csv": 3}


DAMAGED = {
    "an unreadable flag": "thread,id,text,deleted\nt,1,Gone words,perhaps\nt,2,Kept words,1x\n",
    "a stray comma": "thread,id,text\nt,1,Gone words, all\nt,3,a\nt,2,Kept words,1\n",
    "ids after the damage": "text,id,thread\nGone words, all,1,t\na,3,t\nKept words,1,2,t\n",
    "no thread column": "id,text,deleted\n1,Gone words,perhaps\n2,Kept words,perhaps\n",
    "a bad byte": "thread,id,text\nt,1,Gone words é\udcff\nt,2,Kept words é\udcff\n",
    "another shape of JSON": '{"video_id": "t", "cid": "1", "text": "Gone words",,}\n'
    '{"video_id": "t", "cid": "2", "text": "Kept words", "votes": 1,,}\n',
    "XML": '<disqus xmlns:d="x"><post d:id="1"><message>Gone words &</message></post>'
    '<post d:id="2"><message>Kept words &</message></post></disqus>',
}


@pytest.mark.parametrize("content", DAMAGED.values(), ids=DAMAGED)
def test_a_deletion_reaches_the_reject_of_an_export(fill, saved, out, tmp_path, content):
    fill("threads", saved("t.export", content))
    assert holds(out, "Gone words")
    fill("threads", write_lines(tmp_path / "delete.jsonl", delete(1)))
    assert (holds(out, "Gone words"), holds(out, "Kept words")) == (False, True)


def test_so_it_does_for_an_issue_whether_it_comes_before_or_after(fill, saved, out, tmp_path):
    deletions = ({"id": f"app#{n}", "deleted": True} for n in (1, 2))
    fill("issues", write_lines(tmp_path / "first.jsonl", next(deletions)))
    rows = "".join(f"app,{n},Words of issue {n},perhaps\n" for n in (1, 2, 3))
    fill("issues", saved("issues.csv", f"project,number,body,deleted\n{rows}"))
    fill("issues", write_lines(tmp_path / "second.jsonl", next(deletions)))
    assert [holds(out, f"Words of issue {n}") for n in (1, 2, 3)] == [False, False, True]


def test_a_run_says_whether_nothing_was_usable(fill, saved):
    assert fill("issues", saved("a.csv", "id,body,deleted\n1,a,perhaps\n")).is_nothing_usable
    counts = fill("issues", saved("b.csv", "id,body,deleted,created\n1,a,perhaps,\n2,b,f,soon\n"))
    assert (counts.is_nothing_usable, counts.ignored) == (False, {"created_at": 1})


def test_a_shard_whose_state_is_empty_is_refused(saved, out, leads):
    settings, file = (
        Settings(out, models=(leads["issues"],), shards=1),
        saved("a", "id,body\n1,a\n"),
    )
    backfill_on_cluster("issues", [file], settings, Hints(), Folder.at(out))
    (out / "_state" / "shards" / "0.sqlite").write_bytes(b"")
    with pytest.raises(GistlineError, match=r"0\.sqlite does not belong"):
        backfill_on_cluster("issues", [file], settings, Hints(), Folder.at(out))


def test_then_the_command_fails_and_no_name_can_forge_a_line_of_its_log(saved, out, leads):
    file = saved("a\nForged\x1b[2J.jsonl", '{"number": 1, "x\\nForged": "a"}\n')
    told = run(
        "backfill", "issues", file, "--out", out, "--model", leads["issues"], status=1
    ).stderr
    assert "a\\nForged\\x1b[2J.jsonl: body: missing" in told
    assert ("\nForged" in told, "\x1b" in told) == (False, False)
    assert told.endswith("Error: No record of the input was usable. The rejects say why.\n")


def test_a_folder_of_the_last_release_is_mended_and_keeps_its_threads(saved, out, leads):
    shutil.copytree(FIXTURES / "misread", out)
    assert (likes(out), holds(out, "withdrawn")) == ({"comments": 13, "frozen": 5}, True)
    compact(Folder.at(out))
    assert (holds(out, "withdrawn"), holds(out, "standing remark")) == (False, True)
    other = saved("a/comments.csv", f"id,text,likes\n1,{SHOPS},2\n")
    files = [other, FIXTURES / "events" / "comments.csv"]
    backfill("threads", files, Settings(out, models=(leads["threads"],)))
    assert likes(out) == {"comments": 13, "frozen": 6, "a/comments.csv": 2}
    assert current(out, "summaries")["comments"]["comment_count"] == 3
