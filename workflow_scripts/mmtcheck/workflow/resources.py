"""What a job asks of the machine or the cluster. None of it reruns anything."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmtcheck.settings.sections import Settings


def growing(amount: int) -> Callable[..., int]:
    """Half as much again on each retry, since a job on a cluster mostly fails for lack of time or memory."""
    return lambda wildcards, attempt: round(amount * 1.5 ** (attempt - 1))


@dataclass(frozen=True)
class Hardware:
    """A job of the `engine` gets the threads of a training, and without `minutes` its time too."""

    megabytes: int
    minutes: int | None = None
    threads: int = 1
    gpu: bool = False
    engine: bool = False

    def threads_under(self, settings: Settings) -> int:
        return settings.compute.train_threads if self.engine else self.threads

    def resources(self, settings: Settings) -> dict[str, Any]:
        cluster, gpu = settings.cluster, self.gpu and settings.compute.device.startswith("cuda")
        wanted = {
            "mem_mb": growing(self.megabytes),
            "runtime": growing(self.minutes or cluster.train_minutes),
            "gpu": 1 if gpu else None,
            "gpu_jobs": 1 if self.gpu else None,
            "slurm_partition": (cluster.gpu_partition if gpu else None) or cluster.partition,
            "slurm_account": cluster.account,
        }
        return {name: value for name, value in wanted.items() if value is not None}

    def flags(self, settings: Settings) -> str:
        flags = ["--device", settings.compute.device] if self.gpu else []
        if self.engine and settings.engine == "fairseq":
            flags += ["--fairseq-python", settings.fairseq.python or "python"]
        return literal(shlex.join(flags)) + " --threads {threads}" * self.engine


def has_gpu(settings: Settings) -> bool:
    device = settings.compute.device
    return device.startswith("cuda") or (device == "auto" and Path("/dev/nvidiactl").exists())


def totals(settings: Settings, local: bool) -> dict[str, int]:
    """Jobs that share a cache take turns, so that no photo or sentence is worked on twice."""
    shared_gpu = {"gpu_jobs": settings.compute.jobs_per_gpu} if local and has_gpu(settings) else {}
    return {"encoders": 1, "downloaders": 1, "translators": 1} | shared_gpu


def literal(text: str) -> str:
    """For a rule's shell line, where Snakemake would fill in what stands in braces."""
    return text.replace("{", "{{").replace("}", "}}")
