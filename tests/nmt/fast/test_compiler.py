import shutil
from pathlib import Path

import pytest
import torch

from mmtcheck.nmt.fast import compiler
from support.files import write

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """How often the real compiler has built a library, once a new job has asked for a kernel."""
    write("logging-cc", "#!/bin/sh", f'echo "$@" >> {tmp_path}/calls', 'exec cc $MORE_FLAGS "$@"')
    Path("logging-cc").chmod(0o755)
    monkeypatch.setenv("CC", str(tmp_path / "logging-cc"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def after_a_job(width=16):
        compiler._compile.cache_clear()
        assert compiler.kernel("norm", torch.zeros(1), WIDTH=width)
        return Path("calls").read_text().count(" -o ")

    return after_a_job


def test_a_kernel_is_built_once_for_each_shape_and_kind_of_machine(builds, monkeypatch):
    assert [builds(), builds(), builds(width=32)] == [1, 1, 2]
    monkeypatch.setenv("MORE_FLAGS", "-D__ANOTHER_CPU_FEATURE__")
    assert builds() == 3


@pytest.mark.parametrize("share", [0, 0.3, 0.9])
def test_a_kernel_that_was_cut_short_is_built_again(builds, share):
    builds()
    [kept] = Path("cache/mmtcheck/kernels").iterdir()
    kept.write_bytes(kept.read_bytes()[: int(share * kept.stat().st_size)])
    assert [builds(), builds()] == [2, 2]


def test_a_cache_that_cannot_be_written_costs_only_time(builds):
    write("cache", "a file, and no folder")
    assert [builds(), builds()] == [1, 2]
