import pytest

from gistline.pipelines.core.freshness import Change, Timing, change_in_likes, round_likes


def test_a_first_change_is_due_once_it_has_settled():
    assert Timing(refresh_interval=10).due_time(changed_at=1000, looked_at=0) == 1002


def test_a_thread_is_not_due_twice_in_an_interval():
    assert Timing(refresh_interval=10).due_time(changed_at=1000, looked_at=999) == 1009


def test_slight_changes_fall_due_apart_and_within_the_staleness():
    waits = sorted(Timing(max_staleness=300).patience(f"thread {n}") for n in range(100))
    assert 150 <= waits[0] < 170
    assert 280 < waits[-1] <= 300


@pytest.mark.parametrize(
    ("likes", "rounded"), [(0, 0), (15, 15), (17, 16), (1000, 960), (1023, 960), (-35, -32)]
)
def test_likes_are_rounded_to_four_bits(likes, rounded):
    assert round_likes(likes) == rounded


@pytest.mark.parametrize(
    ("before", "now", "change"),
    [
        ([1000, 500], [1010, 505], Change.NONE),
        ([1000, 500], [2000, 1000], Change.SLIGHT),
        ([1000, 500], [1000, 900], Change.MATTERS),
        ([10] + [9] * 99, [10, 14] + [9] * 98, Change.MATTERS),
        ([0, 0], [0, 1], Change.MATTERS),
    ],
    ids=["within a step", "all grow alike", "a tenth moves", "a new leader", "the first like"],
)
def test_which_changes_in_likes_matter(before, now, change):
    assert change_in_likes(dict(enumerate(before)), dict(enumerate(now))) is change
