import sys
import uuid

import pytest
from hypothesis import settings

from pipelines.sources.kafka import Topics
from tests.support import ROOT, free_port, running, triton_on

pytest_plugins = ["tests.tiny"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def brokers(tmp_path_factory):
    port = free_port()
    command = [sys.executable, ROOT / "deploy" / "kafka" / "broker.py", "--port", port]
    with running(command, tmp_path_factory.mktemp("kafka") / "log", "Kafka is ready"):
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
