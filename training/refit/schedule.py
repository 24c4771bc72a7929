"""Run a cycle again and again, each in a process of its own so that its memory is given back."""

import logging
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from cronsim import CronSim, CronSimError
from dateutil.tz import tzlocal

from gistline.schemas.errors import UsageError
from gistline.training.refit.lock import refit_lock

log = logging.getLogger(__name__)

_REPETITION = "_GISTLINE_ONE_CYCLE"
_INTERVAL = re.compile(r"(\d{1,6}(?:\.\d+)?) ?([smhd])")
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}

NextStart = Callable[[datetime | None, datetime], datetime]
"""From the last start, if there was one, and the present time."""


def parse_every(text: str) -> NextStart:
    """An interval starts at once, and a cron expression at its next time. None is made up for."""
    if (match := _INTERVAL.fullmatch(text.strip())) and float(match[1]):
        interval = timedelta(seconds=float(match[1]) * _SECONDS[match[2]])
        return lambda last, now: max(now, last + interval) if last else now
    try:
        next(CronSim(text, _now()))
    except (CronSimError, StopIteration) as error:
        raise UsageError(
            f"--every takes an interval such as 90m, 6h or 7d, or a cron expression such as "
            f"'0 3 * * 0', not {text!r} ({str(error).lower() or 'that time never comes'})."
        ) from None
    return lambda last, now: next(CronSim(text, now))


def repeat(command: list[str], next_start: NextStart, repository: Path) -> None:
    """Until SIGINT or SIGTERM. A cycle that fails does not end it, unless its call is wrong."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    last = None
    with suppress(KeyboardInterrupt):
        while True:
            start = next_start(last, _now())
            log.info("The next refit starts at %s.", f"{start:%Y-%m-%d %H:%M:%S %Z}")
            while (left := start.timestamp() - time.time()) > 0:
                time.sleep(min(left, 60))  # The clock may be set, or the machine asleep.
            with refit_lock(repository, wait=True):  # The other task's refit may be running.
                last = _now()
            with subprocess.Popen(command, env=os.environ | {_REPETITION: "1"}) as cycle:
                try:
                    status = cycle.wait()
                finally:
                    cycle.terminate()
            if status == 2:
                raise UsageError("The refit's call is wrong, so it is not repeated.")
            if status:
                log.warning("The refit ended with status %d.", status)
    log.info("Stopped by a signal. The next start resumes a refit that was under way.")


def is_repetition() -> bool:
    """Whether `repeat` started this process, which is then to run one cycle."""
    return _REPETITION in os.environ


def _now() -> datetime:
    return datetime.now(tzlocal())
