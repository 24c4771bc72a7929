"""Release 27719ef's client and model folders, with today's server."""

import json

import pytest

from gistline.model_server.engines import Engine
from tests.old_release import FIXTURES, run_old
from tests.support import BUSES, SHOPS

CLIENT = """
import sys
from model_server.serving.client import TritonClient
from pipelines.fold import Standing, Thread
from pipelines.summarizing import Policy, SummaryJob, summary_row
from schemas.inference import ThreadComment

server, method, *texts = sys.argv[1:]
comments = [ThreadComment(id=str(n), text=text, likes=9 - n) for n, text in enumerate(texts)]
thread = Thread("Council plans a bus lane", None, comments, False, 1)
policy = Policy(method=method or None)
job = SummaryJob("t", thread, 1, None, policy)
(answer,) = TritonClient(server, "threads", 120).answer([job.request().model_dump_json().encode()])
standing = Standing(thread.title, {c.id: c.likes for c in comments}, False, 1, 1)
print(summary_row("t", standing, job.finish(answer), policy, 0).model_dump_json())
"""
REQUEST = json.dumps({"comments": [{"id": "1", "text": BUSES, "likes": 3}]}).encode()


@pytest.mark.parametrize("method", ["", "extractive", "abstractive"])
def test_its_client_gets_a_reply_that_it_accepts_and_can_word(server, method):
    row = json.loads(run_old(CLIENT, server, method, BUSES, SHOPS))
    assert (row["status"], row["method"] in ("extractive", "abstractive")) == ("ok", True)
    quoted = [view["comment_id"] for view in row["viewpoints"]]
    assert quoted == ["0", "1"] or (method, quoted) == ("abstractive", ["0"])
    assert "bus" in row["summary"]


def test_its_model_folder_loads_and_answers_under_the_same_name():
    (answer,) = Engine(FIXTURES / "model").answer([REQUEST])
    reply = json.loads(answer)
    assert (reply["model"], reply["viewpoints"][0]["text"]) == ("viewpoints@1+b8ea17ad", BUSES)
