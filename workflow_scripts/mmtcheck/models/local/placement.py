"""Which devices hold a model's weights, by the memory that this process may still take on each."""

import ctypes
import gc
import os
import platform
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import torch

from mmtcheck.errors import InputError
from mmtcheck.models.local.sources import WORKING_ROOM
from mmtcheck.runtime.progress import log
from mmtcheck.wording import listed

OWN_CGROUPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By the controller that OWN_CGROUPS names, which is none in version 2: the limit's file, and the count in memory.stat
# of what is in use and cannot be freed.
CGROUP_FILES = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}

# As transformers names them: a GPU's number, or "cpu".
Device = int | str
HOST = "cpu"


def placement(
    name: str, weight_bytes: int, dtype: torch.dtype, device: torch.device, limits: Mapping[Any, int] | None
) -> dict[str, Any]:
    """The arguments of `from_pretrained` that place the weights. Only the user's `limits` send any to the disk.

    A model that fits one device gets no other. A larger one gets every GPU, unless one was named, and then the host.
    """
    release_memory()
    first: Device = HOST if device.type == "cpu" else torch.cuda.current_device()
    needed = WORKING_ROOM * weight_bytes
    if not limits and needed <= free_bytes(first):
        return {"device_map": {"": first}}
    gpus = range(torch.cuda.device_count()) if device == torch.device("cuda") else [first]
    free = {place: free_bytes(place) for place in dict.fromkeys([*gpus, HOST])}
    if limits:
        _require_limits_to_hold(limits, free, weight_bytes)
        return {"device_map": "auto", "max_memory": dict(limits)}
    if needed > sum(free.values()):
        can_halve = dtype.itemsize > 2 and needed / 2 < sum(free.values())
        raise InputError(
            f"The model {name} needs about {_gigabytes(needed)} of memory, but {_in_words(free)} free. "
            f"{'Use --precision bfloat16, take' if can_halve else 'Take'} a quantised or smaller model, "
            "keep a part on the disk with --max-memory, or serve it on a larger machine and give --url."
        )
    if needed > sum(free.values()) - free[HOST]:
        log.warning(f"{name} does not fit the GPU's memory, so a part stays in the host's, which is much slower.")
    return {"device_map": "auto", "max_memory": {place: int(size / WORKING_ROOM) for place, size in free.items()}}


def _require_limits_to_hold(limits: Mapping[Device, int], free: Mapping[Device, int], weight_bytes: int) -> None:
    for place, limit in limits.items():
        if place not in free:
            raise InputError(f"max_memory names GPU {place}, which is not in use. Here, {_in_words(free)} free.")
        if min(limit, weight_bytes) > free[place]:
            raise InputError(f"max_memory gives {_gigabytes(limit)}, but {_in_words({place: free[place]})} free.")
    if weight_bytes > sum(limits.values()):
        log.warning("The weights beyond max_memory are read from the disk at every pass, which is much slower.")


def _in_words(free: Mapping[Device, int]) -> str:
    return listed([f"{'the host' if at == HOST else f'GPU {at}'} has {_gigabytes(size)}" for at, size in free.items()])


def _gigabytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB"


def free_bytes(place: Device) -> int:
    if place != HOST:
        return torch.cuda.mem_get_info(place)[0]
    return max(0, min([psutil.virtual_memory().available, *_left_by_limits()]))


def _left_by_limits() -> Iterator[int]:
    """A container or a cluster may limit this process's cgroup, or any above it. SLURM can also do without cgroups."""
    if megabytes := int(os.environ.get("SLURM_MEM_PER_NODE", 0)):
        yield megabytes * 2**20 - psutil.Process().memory_info().rss
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controller, group = line.split(":", 2)
        if controller in CGROUP_FILES:
            limit, used = CGROUP_FILES[controller]
            own = Path(group.lstrip("/"))
            for folder in (CGROUPS / controller / level for level in [own, *own.parents]):
                with suppress(OSError, ValueError):  # A group without a limit has no such file, or "max" in it.
                    counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    yield int((folder / limit).read_text()) - int(counts.get(used, 0))


def release_memory() -> None:
    """Returns the memory of earlier models and failed passes to the system. The allocators would keep it."""
    gc.collect()
    torch.cuda.empty_cache()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
