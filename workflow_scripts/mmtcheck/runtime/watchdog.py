"""Ends a run's jobs when Snakemake is stopped or killed. By itself, Snakemake would leave them running."""

import atexit
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

RUN_VARIABLE = "MMTCHECK_RUN"  # Every process that a run starts inherits it, and is found by it.
SECONDS_TO_CLEAN_UP = 2


class Watchdog:
    """A shell that waits on a pipe from this process, and runs this module if the pipe closes with nothing said."""

    def __init__(self, command: str, slurm_name: str) -> None:
        """`command` is a shell line that runs this module. The jobs on a cluster have the name `slurm_name`."""
        run = uuid.uuid4().hex[:12]
        self._shell = subprocess.Popen(
            f"read -r _ || {command} {shlex.join([run, slurm_name])}",
            shell=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # so that it outlives a kill of the whole process group
        )
        os.environ[RUN_VARIABLE] = run
        atexit.register(self._dismiss)

    def end_jobs(self) -> None:
        self._shell.communicate()

    def _dismiss(self) -> None:
        if self._shell.returncode is None:
            self._shell.communicate(b"\n")


def scratch_prefix(run: str) -> str:
    """A temporary folder whose name starts so is removed, even if its maker is killed."""
    return f"mmtcheck-{run}"


def _processes_of(run: str) -> list[int]:
    import psutil

    found = psutil.process_iter(["environ"])
    return [process.pid for process in found if (process.info["environ"] or {}).get(RUN_VARIABLE) == run]


def _end_processes(run: str) -> None:
    """Asks each once, and kills those that stay. It looks again and again, since one may start another meanwhile."""
    deadline, asked = time.monotonic() + SECONDS_TO_CLEAN_UP, set[int]()
    while (processes := _processes_of(run)) and time.monotonic() < deadline + SECONDS_TO_CLEAN_UP:
        for process in processes:
            with suppress(OSError):
                if time.monotonic() > deadline:
                    os.kill(process, signal.SIGKILL)
                elif process not in asked:
                    os.kill(process, signal.SIGTERM)
        asked.update(processes)
        time.sleep(0.05)


def main(run: str, slurm_name: str) -> None:
    _end_processes(run)  # These first, as one of them may be submitting a job.
    for folder in Path(tempfile.gettempdir()).glob(f"{scratch_prefix(run)}*"):
        shutil.rmtree(folder, ignore_errors=True)
    if slurm_name:
        subprocess.run(["scancel", f"--name={slurm_name}"])


if __name__ == "__main__":
    main(*sys.argv[1:])
