"""Mends how Snakemake's SLURM plugin (2.8) follows jobs, for which it has no settings.

It waits for ever on a job that is pre-empted and not requeued, and on one that SLURM has forgotten, which happens
`MinJobAge` seconds after its end. Where that age is short it turns to `sacct`, which a cluster may not have set up.
"""

import os
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any

from mmtcheck.workflow.receipts import Job

MEMORY_LIMIT, KEPT_MEMORY_LIMIT = "SLURM_MEM_PER_NODE", "MMTCHECK_MEM_PER_NODE"


def hand_on_memory_limit() -> None:
    """The plugin hides SLURM's variables from a job's step, but reads the Snakefile both before that and after."""
    if limit := os.environ.get(MEMORY_LIMIT) or os.environ.get(KEPT_MEMORY_LIMIT):
        os.environ[MEMORY_LIMIT] = os.environ[KEPT_MEMORY_LIMIT] = limit


def follow_jobs_to_their_end() -> None:
    import snakemake_executor_plugin_slurm as plugin

    check, query = plugin.Executor.check_active_jobs, plugin.query_job_status

    async def check_active_jobs(executor: Any, active_jobs: Sequence[Any]) -> AsyncIterator[Any]:
        logs = {submitted.external_jobid: next(iter(submitted.job.log), "") for submitted in active_jobs}

        async def query_job_status(*arguments: Any) -> tuple[dict[str, str], float]:
            states, seconds = await query(*arguments)  # None if the query failed, and the plugin then drops all jobs
            return _settled(states or {}, logs, executor.run_uuid), seconds or 0.0

        plugin.query_job_status = query_job_status
        async for submitted in check(executor, active_jobs):
            yield submitted

    plugin.Executor.check_active_jobs = check_active_jobs
    plugin.get_min_job_age = lambda: sys.maxsize


def _settled(states: dict[str, str], logs: Mapping[str, str], run: str) -> dict[str, str]:
    """`logs` has each active job's log by its number. A job that SLURM no longer knows is judged by its own mark."""
    if not (unclear := [number for number in logs if states.get(number) in (None, "PREEMPTED")]):
        return states
    command = ["squeue", "--noheader", "--array", "--states=all", "--format=%i %T", f"--name={run}"]
    answer = subprocess.run(command, capture_output=True, text=True)
    if answer.returncode:  # The controller does not answer, so nothing is known yet.
        return states
    known = dict(line.split() for line in answer.stdout.splitlines())
    for number in unclear:
        if known.get(number) in (None, "PREEMPTED"):
            states[number] = "COMPLETED" if Job.mark_of_success(logs[number]).exists() else "FAILED"
    return states
