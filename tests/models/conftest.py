import pytest


@pytest.fixture(autouse=True)
def _short_backoff(monkeypatch):
    monkeypatch.setattr("mmtcheck.net.retries.FIRST_BACKOFF_SECONDS", 0.01)
