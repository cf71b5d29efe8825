import logging

import pytest

from mmtcheck.runtime.progress import log


@pytest.fixture(autouse=True)
def _short_backoff(monkeypatch):
    monkeypatch.setattr("mmtcheck.net.retries.FIRST_BACKOFF_SECONDS", 0.01)


@pytest.fixture
def said(caplog, monkeypatch):
    """`said.text` is the log of what was called without the command."""
    monkeypatch.setattr(log, "propagate", True)
    caplog.set_level(logging.INFO, log.name)
    return caplog
