"""The cluster's backfill on Dask's worker processes and on Prism, with Triton and S3."""

import json
import os
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from gistline.pipelines.settings import Hints
from gistline.pipelines.storage.files import Storage
from gistline.training.refit.examples import Sources
from gistline.training.refit.thread_harvest import harvest_threads
from tests.support import SAMPLE, all_rows, comparable, eventually, exported, run, write_lines
from tests.tiny import ISSUES


def test_from_s3_to_s3_on_dask_the_rows_are_one_machines(on_dask, s3, server, out, tmp_path):
    given, shared = Storage.at(s3("in")), s3("out")
    for file in SAMPLE.glob("*.jsonl"):
        given.write(f"{file.stem.partition('-')[0]}/{file.name}", file.read_bytes())
    given.write("issues/more.jsonl", b'{"id": 1}\n{broken\n')
    for kind in ("issues", "threads"):
        job = ["backfill", kind, s3(f"in/{kind}"), "--server", server]
        alone = run(*job, "--out", out)
        spread = run(*job, "--out", shared, "--shards", 4, *on_dask)
        assert done_line(spread) == done_line(alone)
        assert "0 titles and 0 summaries" in run(*job, "--out", shared, *on_dask).stderr

    for _ in range(2):
        for table in ("titles", "summaries", "rejects"):
            assert exported(shared, table) == exported(out, table) != []
        run("compact", shared)
    assert len(Storage.at(shared).names("titles")) == 1
    assert "The cluster backfill is finished." in run("status", shared).stdout
    assert len(harvest_threads(Sources.of([shared], Hints()), 0, None).examples) == 2
    run("report", shared, "--out", tmp_path / "report.html")
    assert "bus-lanes" in (tmp_path / "report.html").read_text()


def test_on_prism_the_rows_are_one_machines(on_prism, server, out, tmp_path):
    job = ["backfill", "threads", *SAMPLE.glob("threads*"), "--server", server]
    run(*job, "--out", tmp_path / "alone")
    with on_prism() as (_, beam):
        run(*job, "--out", out, "--shards", 3, *beam)
    assert comparable(out, "summaries") == comparable(tmp_path / "alone", "summaries") != {}


def test_after_workers_are_killed_each_issue_has_one_row(dask, on_dask, server, out, tmp_path):
    files = [
        write_lines(tmp_path / f"{n}.jsonl", *(i | {"id": f"{n}-{i['id']}"} for i in ISSUES))
        for n in range(6)
    ]
    job = ["backfill", "issues", *files, "--server", server]
    with ThreadPoolExecutor(1) as pool:
        spread = pool.submit(run, *job, "--out", out, "--shards", 12, *on_dask)
        for nanny, receipts in zip(dask.workers.values(), (1, 5), strict=False):
            eventually(lambda n=receipts: len(list(out.glob("_state/shards/*.json"))) >= n)
            assert not spread.done()
            os.kill(nanny.pid, signal.SIGKILL)
    spread.result()

    run(*job, "--out", tmp_path / "alone")
    assert Counter(Counter(r["issue_id"] for r in all_rows(out, "titles")).values()) == {1: 144}
    assert comparable(out, "titles") == comparable(tmp_path / "alone", "titles")
    assert json.loads((out / "_state" / "shared.json").read_text())["unfinished"] is None


def done_line(result):
    return next(line for line in result.stderr.splitlines() if "Done:" in line).partition("Done")[2]
