"""Which devices hold a model's weights, by the memory that this process may still take on each."""

import ctypes
import gc
import os
import platform
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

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


class Weights(NamedTuple):
    """A model's, in bytes. If they cannot be offloaded, `why_not_offloaded` ends a sentence that says so."""

    model: str
    size: int
    can_be_halved: bool = False
    why_not_offloaded: str = ""
    share_used: float = 1  # of the memory that transformers is told of


def placement(weights: Weights, device: torch.device, shares: Mapping[Device, int]) -> dict[str, Any]:
    """The arguments of `from_pretrained` that place the weights. Only the user's `shares` send any to the disk.

    A model that fits one device gets no other. A larger one gets every GPU, unless one was named, and then the host.
    """
    first: Device = HOST if device.type == "cpu" else torch.cuda.current_device()
    needed = WORKING_ROOM * weights.size
    if needed > free_bytes(first):
        release_memory()
    if not shares and needed <= free_bytes(first):
        return {"device_map": {"": first}}
    places: list[Device] = list(range(torch.cuda.device_count())) if device == torch.device("cuda") else [first]
    if HOST not in places and not weights.why_not_offloaded:
        places.append(HOST)
    free = {place: free_bytes(place) for place in places}
    if shares:
        shares = _usable_shares(shares, free, weights)
    else:
        _require_room(weights, free)
        shares = {place: int(size / WORKING_ROOM) for place, size in free.items()}
    return {"device_map": "auto", "max_memory": {at: int(size / weights.share_used) for at, size in shares.items()}}


def _require_room(weights: Weights, free: Mapping[Device, int]) -> None:
    needed, total = WORKING_ROOM * weights.size, sum(free.values())
    if needed > total:
        halving = "Use --precision bfloat16, take" if weights.can_be_halved and needed / 2 < total else "Take"
        disk = "" if weights.why_not_offloaded else "keep a part on the disk with --max-memory, "
        raise InputError(
            f"The model {weights.model} needs about {_gigabytes(needed)} of memory, but {_in_words(free)} free. "
            f"{halving} a smaller model or one in fewer bits, {disk}or serve it on a larger machine and give --url."
        )
    if needed > total - free.get(HOST, 0):
        log.warning(f"{weights.model} does not fit the GPU, so a part stays in the host's memory, which is far slower.")


def _usable_shares(shares: Mapping[Device, int], free: Mapping[Device, int], weights: Weights) -> dict[Device, int]:
    if unknown := [place for place in shares if place not in free and place != HOST]:
        raise InputError(f"max_memory names GPU {unknown[0]}, which is not in use. Here, {_in_words(free)} free.")
    usable = {place: size for place, size in shares.items() if place in free}
    for place, size in usable.items():
        if min(size, weights.size) > free[place]:
            raise InputError(f"max_memory gives {_gigabytes(size)}, but {_in_words({place: free[place]})} free.")
    if weights.size > sum(usable.values()):
        if weights.why_not_offloaded:
            raise InputError(
                f"max_memory must have room for all {_gigabytes(weights.size)} of {weights.model}, on the GPUs if "
                f"there are any, since {weights.why_not_offloaded}."
            )
        log.warning("The weights beyond max_memory are read from the disk at every pass, which is far slower.")
    return usable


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
