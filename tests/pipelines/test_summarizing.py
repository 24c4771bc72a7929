import pytest

from pipelines.summarizing import due_time, round_likes


def test_a_first_change_is_due_once_it_has_settled():
    assert due_time(changed_at=1000, summarized_at=0, interval=10) == 1002


def test_a_thread_is_not_due_twice_in_an_interval():
    assert due_time(changed_at=1000, summarized_at=999, interval=10) == 1009


@pytest.mark.parametrize(
    ("likes", "rounded"), [(0, 0), (15, 15), (17, 16), (1000, 960), (1023, 960), (-35, -32)]
)
def test_likes_are_rounded_to_four_bits(likes, rounded):
    assert round_likes(likes) == rounded
