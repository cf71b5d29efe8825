"""What a job asks of the machine or the cluster. None of it reruns anything."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mmtcheck.config import Settings
from mmtcheck.workflow.job import settings_flag
from mmtcheck.workflow.plan import Plan
from mmtcheck.workflow.report_jobs import UNREPORTED


def growing(amount: int) -> Callable[..., int]:
    """Half as much again on each retry, since a job on a cluster mostly fails for lack of time or memory."""
    return lambda wildcards, attempt: round(amount * 1.5 ** (attempt - 1))


def on_cluster(settings: Settings, megabytes: int, minutes: int, uses_gpu: bool = False) -> dict[str, Any]:
    cluster, gpu = settings.cluster, uses_gpu and settings.compute.device.startswith("cuda")
    wanted = {
        "mem_mb": growing(megabytes),
        "runtime": growing(minutes),
        "gpu": 1 if gpu else None,
        "gpu_jobs": 1 if uses_gpu else None,
        "slurm_partition": (cluster.gpu_partition if gpu else None) or cluster.partition,
        "slurm_account": cluster.account,
    }
    return {name: value for name, value in wanted.items() if value is not None}


def totals(settings: Settings, local: bool) -> dict[str, int]:
    """Jobs that share a cache take turns, so that no photo or sentence is worked on twice."""
    device = settings.compute.device
    has_gpu = device.startswith("cuda") or (device == "auto" and Path("/dev/nvidiactl").exists())
    shared_gpu = {"gpu_jobs": settings.compute.jobs_per_gpu} if local and has_gpu else {}
    return {"encoders": 1, "downloaders": 1, "translators": 1} | shared_gpu


def literal(text: str) -> str:
    """For a rule's shell line, where Snakemake would fill in what stands in braces."""
    return text.replace("{", "{{").replace("}", "}}")


def device_flag(settings: Settings) -> str:
    return f"--device {settings.compute.device}"


def pace(plan: Plan, section: str) -> str:
    """A section's timeouts, threads and retries, as flags."""
    values = getattr(plan.settings, section).model_dump(include=UNREPORTED[section])
    return literal(shlex.join(settings_flag(plan, **{section: values})))
