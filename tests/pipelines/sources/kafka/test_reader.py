"""What a real broker can do to a reader."""

import json
from contextlib import closing

import pytest
from kafka import KafkaAdminClient, KafkaProducer, TopicPartition, errors

from gistline.pipelines.sources.kafka.connection import patiently
from gistline.schemas.errors import GistlineError
from tests.pipelines.sources.kafka.reading import read_to_end, source_of
from tests.support import eventually


@pytest.fixture
def admin(brokers):
    with closing(KafkaAdminClient(bootstrap_servers=brokers)) as admin:
        yield admin


@pytest.fixture
def produce(brokers, topics):
    """Each call has a producer of its own, which knows the topic as it is now."""

    def produce(*values, partition=0, timestamp_ms=None, **options):
        with closing(KafkaProducer(bootstrap_servers=brokers, **options)) as producer:
            for value in values:
                placed = {"partition": partition, "timestamp_ms": timestamp_ms}
                producer.send(topics.issues, value, **placed).get()

    return produce


def said(records):
    return [str(record.damage) if record.damage else record.value for record in records]


def read_on(source, count):
    records = []

    def has_enough():
        records.extend(patiently(lambda: source.read(0.2), 30).records)
        return len(records) >= count

    eventually(has_enough, 30)
    return said(records)


def recreate(admin, topic):
    admin.delete_topics([topic])
    eventually(lambda: topic not in admin.list_topics())


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_each_compression_is_read(brokers, topics, produce, codec):
    value = json.dumps({"body": "again and " * 500}).encode()
    produce(value, compression_type=codec)
    assert said(read_to_end(brokers, topics)[0]) == [value]


def test_aborted_messages_are_not_read_and_markers_do_not_hide_the_end(brokers, topics):
    with closing(KafkaProducer(bootstrap_servers=brokers, transactional_id=topics.issues)) as p:
        p.init_transactions()
        for value, end in ((b"kept", p.commit_transaction), (b"aborted", p.abort_transaction)):
            p.begin_transaction()
            p.send(topics.issues, value, partition=0).get()
            end()
    eventually(lambda: read_to_end(brokers, topics)[1].offsets[topics.issues, 0] == 4)
    assert said(read_to_end(brokers, topics)[0]) == [b"kept"]


def test_a_later_topic_and_later_partitions_are_read_whole(brokers, topics, produce, admin):
    with source_of(brokers, topics, start="end") as source:
        assert source.read(0.1).records == []
        assert topics.issues not in admin.list_topics()
        produce(b"first")
        assert read_on(source, 1) == [b"first"]
        admin.create_partitions({topics.issues: 5})
        eventually(lambda: len(admin.describe_topics([topics.issues])[0]["partitions"]) == 5)
        produce(b"second", b"third", partition=4)
        assert read_on(source, 2) == [b"second", b"third"]


def test_offsets_lost_to_retention_are_a_record_and_a_warning(
    brokers, topics, produce, admin, caplog
):
    produce(b"0")
    _, position = read_to_end(brokers, topics)
    produce(b"1", b"2", b"3")
    admin.delete_records({TopicPartition(topics.issues, 0): 3})
    loss = "offsets 1 to 2 left Kafka before they were read; check the topic's retention"
    records, position = read_to_end(brokers, topics, position)
    assert said(records) == [loss, b"3"]
    assert f"{topics.issues}[0]@1: {loss}" in caplog.text
    assert read_to_end(brokers, topics, position)[0] == []


def test_retention_that_overtakes_a_running_reader_is_told_too(brokers, topics, produce, admin):
    produce(b"0")
    with source_of(brokers, topics) as source:
        source.read(0.1, hold_issues=True)
        produce(b"1")
        admin.delete_records({TopicPartition(topics.issues, 0): 1})
        loss, last = read_on(source, 2)
    assert (loss.split(";")[0], last) == ("offsets 0 to 0 left Kafka before they were read", b"1")


def test_a_recreated_topic_is_read_from_its_start_even_if_it_is_longer(
    brokers, topics, produce, admin
):
    produce(b"old")
    _, position = read_to_end(brokers, topics)
    recreate(admin, topics.issues)
    produce(b"a", b"b", b"c")
    notice, *values = said(read_to_end(brokers, topics, position)[0])
    assert notice.startswith("the topic was recreated")
    assert values == [b"a", b"b", b"c"]


def test_a_topic_may_be_recreated_under_a_running_reader(brokers, topics, produce, admin):
    produce(b"old")
    with source_of(brokers, topics) as source:
        assert read_on(source, 1) == [b"old"]
        recreate(admin, topics.issues)
        produce(b"a", b"b")
        notice, *values = read_on(source, 3)
    assert notice.startswith("the topic was recreated")
    assert values == [b"a", b"b"]


def test_a_reader_does_not_create_a_deleted_topic_again(brokers, topics, produce, admin):
    produce(b"old")
    with source_of(brokers, topics) as source:
        assert read_on(source, 1) == [b"old"]
        admin.delete_topics([topics.issues])
        for _ in range(6):
            patiently(lambda: source.read(0.5), 30)
    assert topics.issues not in admin.list_topics()


def test_a_consumer_that_has_lost_its_way_is_replaced(brokers, topics, produce):
    def lost(*_):
        raise errors.KafkaTimeoutError

    produce(b"0")
    with source_of(brokers, topics) as source:
        assert read_on(source, 1) == [b"0"]
        source._cluster.consumer.end_offsets = lost
        eventually(lambda: "partitions" in source.read(0.2).hindrances, 30)
        produce(b"1")
        assert read_on(source, 1) == [b"1"]


def test_a_position_without_an_epoch_gets_one_and_one_of_another_log_is_told(
    brokers, topics, produce
):
    produce(b"0", b"1")
    position, partition = read_to_end(brokers, topics)[1], (topics.issues, 0)
    records, later = read_to_end(brokers, topics, position._replace(epochs={}))
    assert (records, later.epochs[partition]) == ([], 0)
    loss, *values = said(read_to_end(brokers, topics, position._replace(epochs={partition: 5}))[0])
    assert (loss.split(":")[0], values) == ("the partition was cut back or recreated", [b"0", b"1"])


@pytest.mark.parametrize(
    ("start", "values"),
    [("beginning", [b"1", b"2"]), ("end", []), (1_500_000_000, [b"2"]), (9_000_000_000, [])],
)
def test_the_start_holds_for_a_new_folder_only(brokers, topics, produce, start, values):
    produce(b"1", timestamp_ms=1_000_000)
    produce(b"2", timestamp_ms=2_000_000)
    records, position = read_to_end(brokers, topics, start=start)
    assert said(records) == values
    produce(b"3", timestamp_ms=1)
    assert said(read_to_end(brokers, topics, position, start=start)[0]) == [b"3"]


def test_another_cluster_is_refused_unless_it_is_meant(brokers, topics, produce):
    produce(b"1")
    position = read_to_end(brokers, topics)[1]
    elsewhere = position._replace(cluster="other", topic_ids={topics.issues: "other"})
    with pytest.raises(GistlineError, match="--new-cluster"):
        read_to_end(brokers, topics, elsewhere)
    assert said(read_to_end(brokers, topics, elsewhere, accept_new_cluster=True)[0])[1:] == [b"1"]
