"""Runs a rule's command and writes a receipt, unless the receipt still holds."""

import fcntl
import os
import resource
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mmtcheck import cli
from mmtcheck.errors import InputChangedError, refusing
from mmtcheck.runtime import forks
from mmtcheck.runtime.extensions import changed_after, files_imported
from mmtcheck.runtime.progress import QUIET, start_logging
from mmtcheck.runtime.progress import log as logger
from mmtcheck.storage.files import write_tsv
from mmtcheck.workflow import stand_ins
from mmtcheck.workflow.receipts import Job, Receipt, Receipts

# Slow imports that each step makes lazily. The fork server makes them once for all jobs.
MODELS = ["mmtcheck.models.trained.model", "sacremoses"]
LIBRARIES = {
    "audit": ["mmtcheck.alignment.audit"],
    "hide": ["mmtcheck.alignment.hiding"],
    "discover": ["mmtcheck.runner.discovery"],
    "prepare": ["sacremoses"],
    "device": ["torch"],
    "features": ["torch"],
    "train": MODELS,
    "decode": MODELS,
    "report": ["mmtcheck.report.plots", "mmtcheck.report.page"],
    "sweep": ["mmtcheck.report.sweep"],
    "compare-ebmt": ["mmtcheck.alignment.ebmt.experiment"],
}


@refusing()
def run_job(arguments: list[str]) -> int:
    log = _log_of(arguments)
    with _only_writer(log):
        if _keep_outputs(Job.load(Job.place(log))):
            status = 0
        else:  # In a second fork, so that a step's libraries are imported only if it has work to do.
            step = arguments[0]
            status = forks.call(f"{__name__}:work", arguments, [cli.module_of(step), *LIBRARIES.get(step, [])])
        if status == 0:
            Job.mark_of_success(log).touch()
    return status


def _log_of(arguments: list[str]) -> str:
    return arguments[arguments.index("--log") + 1]


def _kept_log(job: Job) -> Path:
    """Snakemake deletes a job's log before it starts the job."""
    return Path(job.log).with_name(f".{Path(job.log).name}.kept")


@contextmanager
def _only_writer(log: str) -> Iterator[None]:
    """Waits for the same job of an earlier run, which may still be ending, or have outlived its login node."""
    Job.place(log).parent.mkdir(parents=True, exist_ok=True)
    with Job.place(log).with_suffix(".lock").open("w") as file:
        with suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _keep_outputs(job: Job) -> bool:
    receipts = Receipts(job.study_folder, job.reread_files)
    if not receipts.can_keep(job):
        return False
    if not os.environ.get(QUIET):
        print(f"Rule {job.rule} keeps {job.outputs[0]}, as its inputs came out the same.", file=sys.stderr)
    if _kept_log(job).exists():
        shutil.copy(_kept_log(job), job.log)
    receipts.renew(job)
    return True


@refusing()
def work(arguments: list[str]) -> int:
    log = _log_of(arguments)
    job = Job.load(Job.place(log))
    receipts = Receipts(job.study_folder, job.reread_files)
    digests = receipts.contents(job.input_paths)
    if not _inputs_are_as_planned(job, receipts):
        return 1
    for folder in filter(os.path.isdir, job.outputs):
        shutil.rmtree(folder)
    if status := _run_measured(arguments):
        return status

    receipts = Receipts(job.study_folder, job.reread_files)
    code = receipts.contents([file for file in files_imported() if file not in job.input_paths])
    if not _inputs_are_as_planned(job, receipts, code):
        return 1
    shutil.copy(log, _kept_log(job))
    receipts.save(Receipt.of(job, digests | receipts.contents(job.outputs), code=code))
    return 0


def _inputs_are_as_planned(job: Job, receipts: Receipts, further_code: Iterable[str] = ()) -> bool:
    """All jobs of a run must see the same files. Else weights of one fusion could be decoded by another."""
    changed = [path for path, state in job.planned_states.items() if receipts.state(path) != state]
    if changed := changed + changed_after(further_code, job.planned_at):
        start_logging(Path(job.log))
        logger.error(f"error: {InputChangedError(changed)}")
    return not changed


def _run_measured(arguments: list[str]) -> int:
    """Runs a step and records its time and memory. A job with no work would overwrite Snakemake's `benchmark`."""
    start = time.monotonic()
    if status := cli.main(list(map(stand_ins.real, arguments))):
        return status
    usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    usage = {
        "s": time.monotonic() - start,
        "cpu_time": sum(used.ru_utime + used.ru_stime for used in usages),
        "max_rss": max(used.ru_maxrss for used in usages) / 1024,
    }
    place = Path(_log_of(arguments)).with_suffix(".usage.tsv")
    write_tsv(place, list(usage), [[round(value, 2) for value in usage.values()]])
    return 0
