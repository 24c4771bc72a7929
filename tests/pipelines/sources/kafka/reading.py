"""Read topics as the stream does, without the rest of it."""

from contextlib import closing

from gistline.pipelines.core.record import Position
from gistline.pipelines.settings import Brokers, Subscription
from gistline.pipelines.sources.kafka.connection import patiently
from gistline.pipelines.sources.kafka.reader import KafkaSource


def source_of(brokers, topics, position=None, **wanted):
    subscription = Subscription(topics, **wanted)
    return closing(KafkaSource(Brokers(brokers), subscription, position or Position(None, {}, {})))


def read_to_end(brokers, topics, position=None, **wanted):
    """The records, and the position after them."""
    records = []
    with source_of(brokers, topics, position, until_caught_up=True, **wanted) as source:
        while not all(map(source.is_at_end, topics)):
            batch = patiently(lambda: source.read(0.1), 30)
            records += batch.records
    return records, batch.position
