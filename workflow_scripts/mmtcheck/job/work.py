"""Runs a rule's command and writes a receipt, unless the receipt still holds."""

import os
import resource
import shutil
import sys
import time
from pathlib import Path

from mmtcheck import cli
from mmtcheck.errors import refusing
from mmtcheck.runtime import forks
from mmtcheck.runtime.progress import QUIET
from mmtcheck.storage.files import write_tsv
from mmtcheck.workflow import stand_ins
from mmtcheck.workflow.receipts import Job, Receipt, Receipts

# Slow imports that each step makes lazily. The fork server makes them once for all jobs.
MODELS = ["mmtcheck.models.trained.model", "sacremoses"]
LIBRARIES = {
    "audit": ["mmtcheck.alignment.audit"],
    "hide": ["mmtcheck.alignment.hiding"],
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
    if not Job.place(log).exists():  # Fetched weights have no receipt.
        return _run(arguments)
    job = Job.load(Job.place(log))
    receipts = Receipts(job.study_folder, job.reread_files)
    digests = receipts.contents(job.input_paths)
    last_log = Path(log).with_name(f".{Path(log).name}.kept")  # Snakemake has deleted the log itself.
    if receipts.can_keep(job):
        if not os.environ.get(QUIET):
            print(f"Rule {job.rule} keeps {job.outputs[0]}, as its inputs came out the same.", file=sys.stderr)
        if last_log.exists():
            shutil.copy(last_log, log)
    else:
        for folder in filter(os.path.isdir, job.outputs):
            shutil.rmtree(folder)
        if status := _run(arguments):
            return status
        shutil.copy(log, last_log)
        receipts = Receipts(job.study_folder, job.reread_files)
    receipts.save(Receipt.of(job, digests | receipts.contents(job.outputs)))
    return 0


def _log_of(arguments: list[str]) -> str:
    return arguments[arguments.index("--log") + 1]


def _run(arguments: list[str]) -> int:
    """Runs the step in a second fork, so that its libraries are imported only if the job has work to do."""
    step = arguments[0]
    return forks.call(f"{__name__}:run_measured", arguments, [cli.module_of(step), *LIBRARIES.get(step, [])])


def run_measured(arguments: list[str]) -> int:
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
