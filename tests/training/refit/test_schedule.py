from datetime import UTC, datetime, timedelta
from urllib.request import ProxyHandler, build_opener

import pytest

from gistline.schemas.errors import UsageError
from gistline.training.refit.schedule import parse_every
from tests.support import GISTLINE, eventually, free_port, running

FRIDAY = datetime(2026, 1, 2, 12, tzinfo=UTC)


def test_an_interval_starts_at_once_and_makes_up_for_nothing():
    next_start = parse_every("6h")
    assert next_start(None, FRIDAY) == FRIDAY
    assert next_start(FRIDAY, FRIDAY + timedelta(hours=1)) == FRIDAY + timedelta(hours=6)
    assert next_start(FRIDAY - timedelta(days=1), FRIDAY) == FRIDAY


def test_a_cron_expression_waits_for_its_time():
    assert parse_every("30 3 * * sun")(None, FRIDAY) == datetime(2026, 1, 4, 3, 30, tzinfo=UTC)


@pytest.mark.parametrize("text", ["0h", "6", "weekly", "0 25 * * *", "0 0 30 2 *"])
def test_a_wrong_schedule_is_refused(text):
    with pytest.raises(UsageError, match="--every takes"):
        parse_every(text)


def test_it_goes_on_after_a_failed_cycle_and_serves_the_outcome(repository, tmp_path):
    port, log = free_port(), tmp_path / "log"
    options = ["--models", repository, "--every", "1s", "--metrics-port", port]
    command = [*GISTLINE, "refit", "titles", tmp_path / "missing.jsonl", *options]
    with running(command, log, "does not exist") as process:
        eventually(lambda: log.read_text().count("ended with status 1") >= 2)
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as page:
            assert b'gistline_refit_outcome{outcome="failed",task="titles"} 1.0' in page.read()
    assert process.returncode == 0
