"""A comment's url, from its event to the model's request."""

import json
from itertools import permutations

import pytest

from gistline.pipelines.core.comments import content_of, merge_into
from gistline.pipelines.core.fold import thread_of
from gistline.pipelines.core.memory import MemoryThread
from gistline.pipelines.core.parsing import Chunk, parse_chunk
from gistline.pipelines.core.record import Record
from gistline.pipelines.settings import Hints
from gistline.pipelines.sources.files import read_records
from gistline.pipelines.sources.locations import find_files
from gistline.schemas.mapping import FieldMapping
from tests.support import BUSES, SHOPS, comment, delete

URL, MOVED = "https://news.example/lane#c1", "https://news.example/bus-lane#c1"


def facts(*events, rules=()):
    records = [Record("threads", "here", json.dumps(e).encode(), n) for n, e in enumerate(events)]
    parsed = parse_chunk(Chunk(0, records, mapping=FieldMapping(rules)))
    assert not parsed.rejects
    return parsed.threads["t"]


def urls(folded):
    return [c.url for c in thread_of(folded).comments]


def test_events_whole_threads_and_mapped_events_carry_it():
    whole = {"thread_id": "t", "title": "Lane", "url": "/lane"}
    thread = thread_of(facts(whole | {"comments": [{"id": 1, "text": BUSES, "url": URL}]}))
    assert (thread.url, thread.comments[0].url) == ("/lane", URL)
    assert urls(facts(comment(1, BUSES) | {"post": {"at": URL}}, rules=["url=post.at"])) == [URL]


@pytest.mark.parametrize("bad", [7, {}, [URL], "", "javascript:alert(1)", URL * 99, "/\ud800"])
def test_a_bad_one_costs_only_itself(bad):
    assert urls(facts(comment(1, BUSES) | {"url": bad})) == [None]


@pytest.mark.parametrize(
    ("last", "expected"), [(comment(1, SHOPS, at=3), [MOVED]), (delete(1), [])]
)
def test_in_any_order_an_edit_keeps_the_newest_and_a_deletion_none(last, expected):
    first, second = comment(1, BUSES) | {"url": URL}, comment(1, BUSES, at=2) | {"url": MOVED}
    for events in permutations([first, second, last]):
        for batches in ([events], [[event] for event in events]):
            state = MemoryThread("t")
            for batch in batches:
                merge_into(state, facts(*batch))
            assert urls(content_of(state)) == urls(facts(*events)) == expected


REDDIT = {"id": "1", "link_id": "t3_t", "body": BUSES, "permalink": "/r/town/comments/t/lane/1/"}
YOUTUBE = {"id": "1", "snippet": {"videoId": "t", "textOriginal": BUSES}}
EXPORTS = [
    (
        json.dumps({"kind": "t1", "data": REDDIT}),
        (),
        f"https://www.reddit.com{REDDIT['permalink']}",
    ),
    (json.dumps(YOUTUBE), (), "https://www.youtube.com/watch?v=t&lc=1"),
    (f"thread,id,text,url\nt,1,{BUSES},{URL}\n", (), URL),
    (f"id,text,url\n1,{BUSES},{URL}\n", (), None),
    (f"thread,id,text,where\nt,1,{BUSES},{URL}\n", ("url=where",), URL),
    (f"thread,id,text,where\nt,1,{BUSES},{URL}\n", ("article.url=where",), None),
]


@pytest.mark.parametrize(("content", "rules", "expected"), EXPORTS)
def test_an_export_gives_a_comment_its_own_link_and_not_its_articles(
    content, rules, expected, tmp_path
):
    (tmp_path / "export").write_text(content)
    records = read_records(find_files([tmp_path / "export"], Hints(rules)), "threads")
    (folded,) = parse_chunk(Chunk(0, list(records))).threads.values()
    assert urls(folded) == [expected]
