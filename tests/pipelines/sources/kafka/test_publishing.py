import json
import time
from contextlib import closing

from kafka import KafkaAdminClient

from gistline.pipelines.settings import Brokers
from gistline.pipelines.sources.kafka.publishing import publish
from tests.pipelines.sources.kafka.reading import read_to_end
from tests.support import comment, run, write_lines


def test_publish_replays_in_the_order_and_at_the_pace_of_event_time(brokers, topics, tmp_path):
    file = write_lines(
        tmp_path / "in.jsonl", comment("late", "x", at=120), comment("early", "x", at=0.5)
    )
    started = time.monotonic()
    publish("threads", [file], Brokers(brokers), topics.comments, speed=100, wait=30)
    assert time.monotonic() - started >= 1.19
    records = read_to_end(brokers, topics)[0]
    assert [json.loads(record.value)["comment_id"] for record in records] == ["early", "late"]


def test_publish_names_a_message_that_is_too_large_and_sends_the_rest(
    kafka, brokers, topics, tmp_path
):
    file = write_lines(tmp_path / "in.jsonl", {"id": 1, "body": "x" * 2**21}, {"id": 2, "body": ""})
    told = run("publish", "issues", file, *kafka, status=1).stderr
    assert f"{file}:1: not sent" in told
    assert "Published 1 message" in told, told
    assert [record.key for record in read_to_end(brokers, topics)[0]] == [b"2"]


def test_publish_sends_a_large_message_where_the_broker_takes_it(brokers, topics, tmp_path):
    with closing(KafkaAdminClient(bootstrap_servers=brokers)) as admin:
        roomy = {topics.issues: {"configs": {"max.message.bytes": str(2**23)}}}
        admin.create_topics(roomy, wait_for_metadata=True)
    file = write_lines(tmp_path / "in.jsonl", {"id": 1, "body": "é" * 2**20})
    publish("issues", [file], Brokers(brokers), topics.issues, speed=None, wait=30)
    assert [len(record.value) > 6 * 2**20 for record in read_to_end(brokers, topics)[0]] == [True]
