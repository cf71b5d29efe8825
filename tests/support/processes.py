import os
import signal
import subprocess
import sys
import time

import psutil

MMTCHECK = [sys.executable, "-m", "mmtcheck"]


def kill_when(condition, *arguments):
    """Runs a command of ours, and ends it and its children with SIGKILL once the condition holds."""
    with subprocess.Popen([*MMTCHECK, *map(str, arguments)], start_new_session=True) as process:
        while not condition():
            assert process.poll() is None, "it ended before it could be killed"
            time.sleep(0.005)
        os.killpg(process.pid, signal.SIGKILL)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.01)


def processes_in(folder):
    """Those that work there, but for this one. A process that has ended has no folder, even before it is reaped."""
    found = psutil.process_iter(["cwd"])
    return [process for process in found if process.info["cwd"] == str(folder) and process.pid != os.getpid()]


def interrupt_when(condition, *arguments):
    """Presses Ctrl-C once the condition holds. The command must then end within seconds. Returns what it said."""
    with subprocess.Popen([*MMTCHECK, *map(str, arguments)], stderr=subprocess.PIPE, text=True) as process:
        try:
            while not condition():
                assert process.poll() is None, "it ended before it could be interrupted"
                time.sleep(0.005)
            process.send_signal(signal.SIGINT)
            return process.communicate(timeout=10)[1]
        finally:
            process.kill()
