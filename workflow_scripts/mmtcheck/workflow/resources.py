"""What a job asks of the machine or the cluster. A change to these requests reruns nothing."""

import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mmtcheck.settings.sections import Settings


def growing(amount: int) -> Callable[..., int]:
    """Half as much again on each retry, since a job on a cluster mostly fails for lack of time or memory."""
    return lambda wildcards, attempt: round(amount * 1.5 ** (attempt - 1))


def job_resources(settings: Settings, megabytes: int, minutes: int, gpu: bool = False) -> dict[str, Any]:
    cluster = settings.cluster
    asks_for_gpu = gpu and settings.compute.device.startswith("cuda")
    wanted = {
        "mem_mb": growing(megabytes),
        "runtime": growing(minutes),
        "gpu": 1 if asks_for_gpu else None,
        "gpu_jobs": 1 if gpu else None,
        "slurm_partition": (cluster.gpu_partition if asks_for_gpu else None) or cluster.partition,
        "slurm_account": cluster.account,
    }
    return {name: value for name, value in wanted.items() if value is not None}


def has_gpu(settings: Settings) -> bool:
    device = settings.compute.device
    return device.startswith("cuda") or (device == "auto" and Path("/dev/nvidiactl").exists())


def totals(settings: Settings, local: bool) -> dict[str, int]:
    """Jobs that share a cache take turns, so that no photo or sentence is worked on twice."""
    shared_gpu = {"gpu_jobs": settings.compute.jobs_per_gpu} if local and has_gpu(settings) else {}
    return {"encoders": 1, "downloaders": 1, "translators": 1} | shared_gpu


def count_preemption_as_failure() -> None:
    """Patches Snakemake's SLURM plugin, which has no setting for this.

    The plugin (2.8) counts PREEMPTED as still running, since it expects SLURM to requeue the job. A cluster with
    `PreemptMode=CANCEL` never does, so the run would wait for ever.
    """
    import snakemake_executor_plugin_slurm as plugin

    query = plugin.query_job_status

    async def query_job_status(*arguments: Any) -> Any:
        states, seconds = await query(*arguments)
        for job, state in (states or {}).items():
            if state == "PREEMPTED":
                command = ["squeue", "--noheader", "--states=all", "--format=%T", f"--jobs={job}"]
                now = subprocess.run(command, capture_output=True, text=True)
                if now.stdout.strip() == "PREEMPTED" or "Invalid job id" in now.stderr:
                    states[job] = "FAILED"
        return states, seconds

    plugin.query_job_status = query_job_status
