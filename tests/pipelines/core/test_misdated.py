"""A time far ahead of an event's arrival."""

import json
from itertools import count

import pytest

from gistline.pipelines.core.comments import content_of
from gistline.pipelines.core.fold import thread_of
from gistline.pipelines.core.parsing import Chunk, parse_chunk
from gistline.pipelines.core.record import Record
from gistline.schemas.fields import parse_time
from tests.pipelines.core.desk import Desk
from tests.support import BODY, BUSES, OTHER_BODY, SHOPS, comment, like

NOW, FAR, PAST = 1_800_000_000, "2999-01-01", 1_772_442_900
RUNS = count()


def parsed(kind, events, read_at=NOW, timestamp=None):
    values = (json.dumps(event).encode() for event in events)
    records = [Record(kind, "f", value, n, timestamp) for n, value in enumerate(values)]
    return parse_chunk(Chunk(0, records, next(RUNS), read_at=read_at))


def seen(desk):
    (own,) = thread_of(content_of(desk.threads["t"])).comments
    return own.text, own.likes, own.quotable


@pytest.fixture(params=["one by one", "together"])
def send(request):
    def send(desk, *events):
        for batch in [events] if request.param == "together" else [[own] for own in events]:
            desk.absorb("t", parsed("threads", batch).threads["t"], NOW)
        return desk

    return send


@pytest.mark.parametrize("at", [PAST, NOW, None])
def test_what_follows_it_holds(send, at):
    edit = comment(1, SHOPS, 7, at) | {"quotable": False}
    later = like(1, "a", at and at + 1)
    desk = send(Desk(), comment(1, BUSES, 99, FAR) | {"quotable": True}, edit, later)
    assert seen(desk) == (SHOPS, 8, False)


def test_it_takes_the_place_of_what_came_before(send):
    desk = send(Desk(), comment(1, BUSES, 3, PAST), like(1, "a", PAST + 1))
    send(desk, comment(1, SHOPS, 10, FAR) | {"quotable": False})
    assert seen(send(desk, like(1, "b", PAST + 2))) == (SHOPS, 11, False)


def test_a_misdated_like_counts_once_and_a_later_count_includes_it(send):
    desk = send(Desk(), comment(1, BUSES, 3, PAST), like(1, "a", FAR), like(1, "a", FAR))
    assert seen(desk)[1] == 4
    assert seen(send(desk, comment(1, BUSES, 6, PAST + 5)))[1] == 6


def test_it_is_told_of_and_is_in_no_row(send):
    desk = send(Desk(), comment(1, BUSES, 3, PAST), comment(2, SHOPS, 1, FAR))
    desk.work(NOW + 60)
    assert desk.rows[-1].revision == PAST * 10**6
    told = parsed("threads", [comment(2, SHOPS, 1, FAR)]).first_ignored
    assert told == ["f: at: 2999-01-01 is over a day ahead of now"]


def test_a_wrong_time_zone_is_believed_and_kafkas_own_time_may_be_wrong():
    assert not parsed("threads", [comment(1, BUSES, 0, NOW + 14 * 3600)]).ignored
    assert parsed("threads", [comment(1, BUSES, 0, None)], timestamp=parse_time(FAR)).ignored


def test_a_stored_thread_is_freed():
    desk, events = Desk(), [comment(1, BUSES, 5, FAR), like(1, "a", PAST)]
    desk.absorb("t", parsed("threads", events, read_at=None).threads["t"], NOW)
    assert seen(desk) == (BUSES, 5, True)
    desk.absorb("t", parsed("threads", [comment(1, SHOPS, None, PAST)]).threads["t"], NOW)
    assert seen(desk) == (SHOPS, 6, True)


@pytest.mark.parametrize("read_at", [NOW, None], ids=["new", "stored"])
def test_an_issues_later_versions_hold(read_at):
    desk, bodies = Desk(), [OTHER_BODY, BODY, BUSES]
    for body, at in zip(bodies, [PAST, FAR, PAST + 1], strict=True):
        desk.admit(*parsed("issues", [{"id": 1, "body": body, "updated_at": at}], read_at).issues)
        desk.work(1)
    assert [row.title for row in desk.rows] == bodies
    assert [row.revision for row in desk.rows] == sorted({row.revision for row in desk.rows})
