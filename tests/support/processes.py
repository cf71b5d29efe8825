import os
import signal
import subprocess
import sys
import time

MMTCHECK = [sys.executable, "-m", "mmtcheck"]


def kill_when(condition, *arguments):
    """Runs a command of ours, and ends it and its children with SIGKILL once the condition holds."""
    with subprocess.Popen([*MMTCHECK, *map(str, arguments)], start_new_session=True) as process:
        while not condition():
            assert process.poll() is None, "it ended before it could be killed"
            time.sleep(0.005)
        os.killpg(process.pid, signal.SIGKILL)
