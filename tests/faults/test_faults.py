"""Break a live stream in every way, then compare its tables with those of a clean run.

`make test` runs each kind of fault once, with quick models. `make test-faults` runs many more,
with the shipped ones.
"""

import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from random import Random
from threading import Event

import pyarrow.parquet as pq
import pytest

from tests.faults.fragile import lead_model
from tests.faults.rig import Rig
from tests.faults.trapped import COMMIT_STEPS, UPKEEP_STEPS
from tests.support import all_rows, comparable, run

SHORT = [
    ("kill_stream",),
    *(("kill_in_commit", step) for step in COMMIT_STEPS),
    ("kill_in_upkeep", "merge renamed"),
    ("kill_triton",),
    ("kill_stub", "threads"),
    ("hang_triton",),
    ("restart_broker",),
    ("change_leader",),
    ("lose_leader",),
    ("elect_unclean", True),
    ("fill_disk",),
]
QUICK = [
    *(("kill_in_commit", step) for step in COMMIT_STEPS),
    *(("kill_in_upkeep", step) for step in UPKEEP_STEPS),
    *[("kill_stream",)] * 3,
    ("kill_stream", signal.SIGTERM),
    ("kill_stream", signal.SIGINT),
    *[("change_leader",)] * 5,
    ("fill_disk",),
]
LONG = [*SHORT, ("kill_stub", "titles"), ("elect_unclean", False), *QUICK * 4]


@contextmanager
def reading_every_file(out):
    """Open each file as soon as it is visible, as a site's reader might."""
    done, opened = Event(), set()

    def read():
        while not done.wait(0.02):
            for file in set(out.glob("*/*.parquet")) - opened:
                with suppress(FileNotFoundError), file.open("rb") as content:
                    pq.read_table(content)
                    opened.add(file)

    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(read)
        try:
            yield opened
        finally:
            done.set()
    reader.result()


@pytest.mark.timeout(6 * 3600)
def test_after_faults_nothing_is_lost_and_nothing_is_there_twice(request, tmp_path):
    option = request.config.getoption
    random = Random(option("--fault-seed"))
    faults = list(islice(cycle(LONG), option("--faults"))) if option("--faults") else SHORT.copy()
    random.shuffle(faults)
    is_light = option("--light-models") or not option("--faults")
    models = [lead_model(tmp_path / task, task) for task in ("titles", "threads") if is_light]
    rig, clean = Rig(tmp_path, option("--fault-disk"), models, random), tmp_path / "clean"
    with rig, reading_every_file(rig.out) as opened:
        rig.start()
        for number, (name, *arguments) in enumerate(faults):
            rig.settle(["titles"] if number % 5 else ["titles", "summaries"])
            print(time.strftime("%X"), number + 1, name, *arguments, flush=True)
            getattr(rig, name)(*arguments)
        rig.settle()
        rig.stop_stream()
        for folder in (rig.out, clean):
            run("stream", *rig.options, "--out", folder, "--until-caught-up")

    (tmp_path / "stream.log").write_text("".join(rig.log))
    sent, titles = rig.workload, all_rows(rig.out, "titles")
    assert "Traceback" not in "".join(rig.log)
    written = Counter((row["issue_id"], row["revision"]) for row in titles)
    assert set(written.values()) == {1}
    assert {key for key in written if key[0] not in sent.deleted_issues} == sent.versions
    assert {row["issue_id"] for row in titles if row["status"] == "deleted"} == sent.deleted_issues
    rejects = [(row["origin"], row["cause"]) for row in all_rows(rig.out, "rejects")]
    bad = [(origin, "invalid JSON") for origin in sent.rejects]
    assert sorted(rejects) == sorted([*bad, *((origin, "records lost") for origin in sent.losses)])

    summaries = all_rows(rig.out, "summaries")
    assert len({(row["thread_id"], row["revision"]) for row in summaries}) == len(summaries)
    # A row's two times tell which event it came after, and that depends on when it was written.
    ours = comparable(rig.out, "summaries", "revision", "event_time")
    assert ours == comparable(clean, "summaries", "revision", "event_time")
    assert {key: (row["comment_count"], row["total_likes"]) for key, row in ours.items()} == {
        key: (len(likes), sum(likes.values())) for key, likes in sent.likes.items()
    }
    kept = {key: row for key, row in comparable(rig.out, "titles").items() if key not in sent.cut}
    assert kept == comparable(clean, "titles")
    assert len(opened) > len(faults)
    print(
        f"{len(faults)} faults, {sent.events} events, {len(sent.versions)} issue versions, "
        f"{len(bad)} bad records, {len(sent.losses)} logs cut back, {len(summaries)} summary rows, "
        f"{len(opened)} files opened\n{Counter(name for name, *_ in faults)}"
    )
