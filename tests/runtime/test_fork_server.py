"""With real processes, and work that is a line of Python."""

import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from mmtcheck.runtime import fork_server

SERVER = """
import sys, pathlib
from mmtcheck.runtime.fork_server import serve
serve(pathlib.Path(sys.argv[1]), ["colorsys"], lambda arguments: exec(arguments[0], {}) or 0)
"""
JOB = "import sys; from mmtcheck.runtime.fork_server import hand_over; print('status', hand_over(sys.argv[1:]))"
NAPPING = "import os, time; print(os.getpid(), flush=True); time.sleep(60)"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="jobs are forked only on Linux")


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv(fork_server.ADDRESS, "")
    with fork_server.start("exec " + shlex.join([sys.executable, "-c", SERVER])) as process:
        while not Path(os.environ[fork_server.ADDRESS]).exists():
            assert process.poll() is None
            time.sleep(0.01)
        assert job("pass").communicate()[0] == "status 0\n"
        yield process


def job(work, **options):
    command = [sys.executable, "-c", JOB, work]
    return subprocess.Popen(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def test_a_job_has_its_own_folder_variables_and_output_and_the_servers_modules(server):
    Path("elsewhere").mkdir()
    work = "import os, sys; print(os.listdir('..'), os.environ['MINE'], 'colorsys' in sys.modules); sys.exit('bad')"
    out, err = job(work, cwd="elsewhere", env=os.environ | {"MINE": "é"}).communicate()
    assert (out, err) == ("['elsewhere'] é True\nstatus 1\n", "bad\n")


def test_no_job_sees_what_another_did(server):
    job("import colorsys, os; colorsys.mark = os.environ['MARK'] = '1'").communicate()
    work = "import colorsys, os; print(hasattr(colorsys, 'mark'), 'MARK' in os.environ)"
    assert job(work).communicate()[0] == "False False\nstatus 0\n"


def test_work_that_is_killed_says_by_which_signal(server):
    waiting = job(NAPPING)
    os.kill(int(waiting.stdout.readline()), signal.SIGKILL)
    assert waiting.communicate()[0] == "status -9\n"


def test_jobs_run_side_by_side_and_killing_one_ends_only_its_work(server):
    jobs = [job(NAPPING), job(NAPPING)]
    first, second = (psutil.Process(int(own.stdout.readline())) for own in jobs)
    jobs[0].kill()
    first.wait(30)
    assert second.is_running()
    jobs[1].kill()
    assert [own.communicate()[0] for own in jobs] == ["", ""]


def test_a_dead_server_leaves_no_later_job_waiting(server):
    running = job(NAPPING)
    running.stdout.readline()
    server.kill()
    server.wait()
    assert job("pass").communicate(timeout=30)[0] == "status None\n"
    running.kill()
    running.communicate()


def test_the_server_ends_with_its_starter_and_leaves_nothing(server):
    folder = Path(os.environ[fork_server.ADDRESS]).parent
    assert folder.stat().st_mode & 0o077 == 0
    server.stdin.close()
    assert server.wait(30) == 0
    assert not folder.exists()
