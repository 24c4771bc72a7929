from gistline.pipelines.core.effects import Skip
from gistline.pipelines.core.parsing import IssueVersion
from gistline.pipelines.core.subjects import Rejection
from gistline.schemas.events import Issue
from tests.pipelines.core.desk import Desk


def version(time, body=None, **fields):
    return IssueVersion(Issue("1", body, **fields), time, "here")


def test_a_deletion_takes_away_what_waits_and_what_is_with_the_model():
    desk = Desk()
    desk.admit(version(1, "First"))
    (under_way,) = desk.jobs(1)
    desk.admit(version(2, "Second"))
    desk.admit(version(0, deleted=True))
    desk.answer(under_way, 1)
    desk.work(1)
    assert [(row.status, row.title) for row in desk.rows] == [("deleted", None)]


def test_an_older_or_repeated_version_is_counted_and_costs_no_call():
    desk = Desk()
    for own in (version(5, "New"), version(4, "Old"), version(6, "New")):
        desk.admit(own)
        desk.work(1)
    assert (desk.effects[1:], desk.calls) == ([Skip("older version"), Skip("seen before")], 1)


def test_a_new_link_gives_a_new_row_with_the_same_title_and_no_call():
    desk = Desk()
    for own in (version(1, "Body"), version(1, "Body", url="/moved")):
        desk.admit(own)
        desk.work(1)
    assert [(r.title, r.url, r.revision) for r in desk.rows] == [
        ("Body", None, 1),
        ("Body", "/moved", 2),
    ]
    assert desk.calls == 1


def test_a_version_on_which_the_model_failed_is_tried_again_when_it_comes_again():
    desk = Desk()
    for _ in range(2):
        desk.admit(version(1, "poison"))
        desk.work(1)
    assert [(type(e), e.row.cause) for e in desk.effects] == [(Rejection, "model failed")] * 2
