import json
import uuid
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import settings
from kafka import KafkaProducer

from gistline.pipelines.settings import Topics
from tests.support import broker_on, free_port, triton_on

pytest_plugins = ["tests.tiny"]

_LONG_FILES = {
    f"test_{name}"
    for name in ("faults", "poison", "loop", "recipes", "stack", "install", "tutorials")
}

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    faults = parser.getgroup("faults", "the fault harness")
    faults.addoption("--faults", type=int, help="so many, with both shipped models")
    faults.addoption("--light-models", action="store_true", help="in place of the shipped ones")
    faults.addoption("--fault-seed", type=int, default=1)
    faults.addoption("--fault-disk", type=Path, help="an empty, small file system to fill up")


def pytest_collection_modifyitems(items):
    """The longest files go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.stem not in _LONG_FILES)


@pytest.fixture(scope="session")
def brokers(tmp_path_factory):
    port = free_port()
    with broker_on(port, tmp_path_factory.mktemp("kafka") / "log"):
        yield f"127.0.0.1:{port}"


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    port = free_port()
    with triton_on(port, tmp_path_factory.mktemp("triton") / "log"):
        yield f"127.0.0.1:{port}"


@pytest.fixture
def topics():
    suffix = uuid.uuid4().hex[:8]
    return Topics(f"issues-{suffix}", f"comments-{suffix}")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def kafka(brokers, topics):
    """The options that name this test's own topics."""
    names = ["--issues-topic", topics.issues, "--comments-topic", topics.comments]
    return ["--brokers", brokers, *names]


@pytest.fixture
def send(brokers):
    with closing(KafkaProducer(bootstrap_servers=brokers)) as producer:

        def send(topic, value, key=None, **options):
            payload = json.dumps(value).encode() if isinstance(value, dict) else value
            return producer.send(topic, payload, key=key, **options).get()

        yield send
