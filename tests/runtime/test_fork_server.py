"""With real processes, and work that is a line of Python."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from mmtcheck.runtime import fork_server
from mmtcheck.runtime.forks import ADDRESS
from support.files import write

WORK = "def run(arguments):\n    return exec(arguments[0], {}) or 0"
JOB = """
import sys
from mmtcheck.runtime.forks import call
print("status", call("work:run", sys.argv[1:2], sys.argv[2:]))
"""
IS_FORK = "import sys; print(sys.argv[0].endswith('fork_server.py'))"
NAPPING = "import os, time; print(os.getpid(), flush=True); time.sleep(60)"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="jobs are forked only on Linux")


@pytest.fixture
def server(monkeypatch):
    write("work.py", WORK)
    monkeypatch.setenv(ADDRESS, "")
    with fork_server.start("exec " + shlex.join([sys.executable, "-m", fork_server.__name__])) as process:
        yield process


def job(work, *modules, **options):
    command = [sys.executable, "-c", JOB, work, *modules]
    return subprocess.Popen(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def test_a_job_has_its_own_folder_variables_and_output(server):
    Path("elsewhere").mkdir()
    work = "import os, sys; print(os.path.basename(os.getcwd()), os.environ['MINE']); sys.exit('bad')"
    out, err = job(work, cwd="elsewhere", env=os.environ | {"MINE": "é"}).communicate()
    assert (out, err) == ("elsewhere é\nstatus 1\n", "bad\n")


def test_the_modules_that_one_job_names_are_there_for_the_next(server):
    work = "import sys; print('colorsys' in sys.modules)"
    said = [job(work, *modules).communicate()[0].split()[0] for modules in ([], ["colorsys"], [])]
    assert said == ["False", "True", "True"]


def test_a_job_whose_modules_the_server_cannot_import_runs_by_itself(server):
    assert job(IS_FORK, "no_such_module").communicate()[0] == "False\nstatus 0\n"
    assert job(IS_FORK).communicate()[0] == "True\nstatus 0\n"


def test_no_job_sees_what_another_did(server):
    job("import colorsys, os; colorsys.mark = os.environ['MARK'] = '1'", "colorsys").communicate()
    work = "import colorsys, os; print(hasattr(colorsys, 'mark'), 'MARK' in os.environ)"
    assert job(work).communicate()[0] == "False False\nstatus 0\n"


def test_work_that_is_killed_says_by_which_signal(server):
    waiting = job(NAPPING)
    os.kill(int(waiting.stdout.readline()), signal.SIGKILL)
    assert waiting.communicate()[0] == "status 137\n"


def test_jobs_run_side_by_side_and_killing_one_ends_only_its_work(server):
    jobs = [job(NAPPING), job(NAPPING)]
    first, second = (psutil.Process(int(job.stdout.readline())) for job in jobs)
    jobs[0].kill()
    first.wait(30)
    assert second.is_running()
    jobs[1].kill()
    assert [job.communicate()[0] for job in jobs] == ["", ""]


def test_killing_a_job_ends_the_work_that_its_fork_handed_on(server):
    waiting = job(f"from mmtcheck.runtime.forks import call; call('work:run', [{NAPPING!r}])")
    napping = psutil.Process(int(waiting.stdout.readline()))
    waiting.kill()
    assert waiting.communicate(timeout=30)[0] == ""  # Its output ends only with all who hold it.
    napping.wait(30)


def test_a_dead_server_leaves_no_later_job_waiting(server):
    running = job(NAPPING)
    running.stdout.readline()
    server.kill()
    server.wait()
    assert job(IS_FORK).communicate(timeout=30)[0] == "False\nstatus 0\n"
    running.kill()
    running.communicate()


def test_jobs_run_by_themselves_where_the_temporary_folder_can_hold_no_socket(monkeypatch):
    write("work.py", WORK)
    (folder := Path("long" * 30).absolute()).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    monkeypatch.setenv(ADDRESS, "")
    assert fork_server.start("false") is None
    assert job(IS_FORK).communicate()[0] == "False\nstatus 0\n"
    assert list(folder.iterdir()) == []


def test_the_server_ends_with_its_starter_and_leaves_nothing(server):
    folder = Path(os.environ[ADDRESS]).parent
    assert folder.stat().st_mode & 0o077 == 0
    server.stdin.close()
    assert server.wait(30) == 0
    assert not folder.exists()
