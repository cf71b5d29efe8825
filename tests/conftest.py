import gc
import logging
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from mmtcheck.cli import main
from mmtcheck.runtime.extensions import forget_edited_code
from mmtcheck.runtime.progress import log
from support.workflow import RUN, SMOKE, snakemake

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
os.environ.setdefault("OMP_NUM_THREADS", "1")

# `make test-quick` leaves out the tests that run studies, train, compile, load networks, wait on servers or simulate.
SLOW_FIXTURES = {"smoke", "data_dir", "fairseq_python"}
SLOW_TESTS = (
    "tests/alignment/",
    "tests/corpora/test_download.py",
    "tests/discovery/",
    "tests/models/fairseq/",
    "tests/models/local/",
    "tests/models/test_arrival.py",
    "tests/models/test_endpoint.py",
    "tests/models/test_keys.py",
    "tests/models/test_likelihoods.py",
    "tests/models/test_recheck.py",
    "tests/models/test_trained.py",
    "tests/nmt/fast/",
    "tests/nmt/test_seeing.py",
    "tests/nmt/test_training.py",
    "tests/report/test_browsers.py",
    "tests/report/test_page.py",
    "tests/stats/test_uncertainty.py",
    "tests/translators/test_backtranslation.py",
    "tests/translators/test_local_translator.py",
    "tests/verdict/test_quick.py",
    "tests/vision/test_backbones.py",
    "tests/vision/test_features.py",
    "tests/workflow/",
)


@dataclass(frozen=True)
class Finished:
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    forget_edited_code()  # As a command does, or an earlier test's models.py would pass for this one's.


@pytest.fixture(autouse=True)
def _seeded():
    """Else a test's random numbers depend on which tests its worker ran before it."""
    import torch  # It reads OMP_NUM_THREADS on import.

    torch.manual_seed(0)


@pytest.fixture
def mmtcheck(capsys):
    """Calls the command in this process, and checks its exit status."""

    def call(*arguments, status=0):
        capsys.readouterr()
        finished = Finished(main([str(argument) for argument in arguments]), *capsys.readouterr())
        assert finished.status == status, finished.err
        assert "Traceback" not in finished.err
        return finished

    yield call
    log.handlers.clear()  # They write to this test's captured output.


@pytest.fixture
def said(caplog, monkeypatch):
    """The log of what was called without the command, each message once."""
    monkeypatch.setattr(log, "handlers", [caplog.handler])
    monkeypatch.setattr(log, "propagate", False)
    caplog.set_level(logging.INFO, log.name)
    return caplog


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Whole studies go first, as they take longest. Tests that share one go to one worker."""
    items.sort(key=lambda item: item.path.parent.name != "workflow")
    for item in items:
        if item.nodeid.startswith(SLOW_TESTS) or SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
        for name in {"smoke", "own_study"} & set(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(name))


def pytest_collection_finish():
    """Else each full collection would go through all the libraries that the tests import, which takes half a second."""
    gc.freeze()


@pytest.fixture(scope="session")
def smoke(tmp_path_factory):
    """A folder in which the smoke study has run, as a user runs it. Its output is in output.txt."""
    folder = tmp_path_factory.mktemp("smoke")
    (folder / "output.txt").write_text(snakemake(folder, *SMOKE, command=["env", "COLUMNS=120", *RUN]))
    return folder


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("MMTCHECK_DATA"):
        pytest.skip("needs public data sets: set MMTCHECK_DATA (see tests/README.md)")
    return Path(os.environ["MMTCHECK_DATA"])


@pytest.fixture(scope="session")
def fairseq_python():
    if not os.environ.get("MMTCHECK_FAIRSEQ"):
        pytest.skip("needs fairseq's environment: set MMTCHECK_FAIRSEQ to its python")
    return os.environ["MMTCHECK_FAIRSEQ"]
