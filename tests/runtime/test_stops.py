import os
import signal
import subprocess
from pathlib import Path

import pytest

from mmtcheck.runtime.stops import INTERRUPTED
from support.files import write
from support.processes import MMTCHECK, wait_until

NAPPING = """
import pathlib, time

def f(source, photo):
    pathlib.Path("called").touch()
    try:
        time.sleep(60)
    except KeyboardInterrupt as error:
        raise ImportError("as a library may") from error
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stop_is_one_line_and_leaves_nothing_behind(number, tmp_path_factory):
    write("mine.py", NAPPING)
    scratch = tmp_path_factory.mktemp("scratch")
    command = ["env", "--default-signal", *MMTCHECK, "check", "demo", "--model", "mine:f", "-o", "out"]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(scratch)}, stderr=subprocess.PIPE, text=True) as run:
        wait_until(Path("called").exists)
        assert list(scratch.iterdir())
        run.send_signal(number)
        said = run.communicate()[1]
    assert run.returncode == 128 + number
    assert said.splitlines()[-1] == INTERRUPTED
    assert "Traceback" not in said
    assert list(scratch.iterdir()) == []
    assert not Path("out").exists()
