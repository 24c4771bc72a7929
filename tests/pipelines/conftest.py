import pytest

from gistline.model_server.engines import Engine


@pytest.fixture
def asked(monkeypatch):
    """The requests that reach a model."""
    requests, answer = [], Engine.answer
    monkeypatch.setattr(
        Engine, "answer", lambda e, batch: requests.extend(batch) or answer(e, batch)
    )
    return requests
