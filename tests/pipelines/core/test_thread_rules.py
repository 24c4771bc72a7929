import pytest

from gistline.pipelines.core.effects import Deletion
from gistline.schemas.events import Comment, Delete, Like, Likes
from tests.pipelines.core.desk import Desk
from tests.support import BUSES, ON_TIME, SHOPS


def quoted(desk):
    return [view.text for view in desk.rows[-1].viewpoints]


@pytest.fixture
def desk():
    """A thread that was summarized at 102."""
    desk = Desk()
    desk.send(100, Comment("t", "1", BUSES, None, 100, 1), Comment("t", "2", SHOPS, None, 50, 1))
    desk.work(102)
    return desk


def test_a_burst_of_likes_costs_one_call_when_the_interval_is_over(desk):
    for n in range(500):
        desk.send(103 + n / 100, Like("t", "2", str(n), at=2))
        desk.work(103 + n / 100)
    assert desk.calls == 1
    desk.work(112)
    assert (desk.calls, quoted(desk), desk.rows[-1].total_likes) == (2, [SHOPS, BUSES], 650)


def test_a_slight_shift_updates_the_counts_now_and_the_summary_within_the_staleness(desk):
    desk.send(120, Likes("t", "1", 115, at=2))
    desk.work(122)
    assert (desk.calls, desk.rows[-1].total_likes) == (1, 165)
    desk.work(122 + 300)
    assert (desk.calls, desk.threads["t"].header.wake_at) == (2, None)


def test_a_deletion_waits_for_no_interval_and_no_model(desk):
    desk.send(102.5, Delete("t", "1"))
    assert (quoted(desk), desk.rows[-1].total_likes, desk.calls) == ([SHOPS], 50, 1)


def test_an_answer_that_was_under_way_does_not_bring_deleted_text_back(desk):
    desk.send(120, Likes("t", "1", 900, at=2))
    (job,) = desk.jobs(122)
    desk.send(123, Delete("t", "1"))
    desk.answer(job, 124)
    assert not any(ON_TIME in row.summary for row in desk.rows[1:])


def test_a_deletion_names_the_first_revision_without_its_text(desk):
    desk.send(103, Delete("t", "1"))
    assert desk.effects[-1] == Deletion(("threads", "t", "1"), desk.rows[-1].revision)
