"""Compiles the C loops in `kernels/` for this CPU and model shape, and caches them for later jobs.

They do the work between the matrix products. Each caller has a PyTorch form to fall back on.
"""

import ctypes
import hashlib
import os
import shlex
import subprocess
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import torch
from platformdirs import user_cache_path
from torch import Tensor

from mmtcheck.errors import StepError
from mmtcheck.runtime.progress import log
from mmtcheck.storage.files import file_sha256, write_bytes

SOURCES = Path(__file__).with_name("kernels")
FLAGS = ["-O3", "-march=native", "-fno-math-errno", "-fno-trapping-math", "-fopenmp", "-shared", "-fPIC"]


class Kernel:
    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library

    def __call__(self, function: str, *arguments: Tensor | int | float | None) -> None:
        """A tensor goes as its address, an int as `long`, a float as `double`; the thread count comes last."""
        getattr(self._library, function)(*map(_to_c, [*arguments, torch.get_num_threads()]))


def _to_c(value: Tensor | int | float | None) -> object:
    if isinstance(value, int):
        return ctypes.c_long(value)
    if isinstance(value, float):
        return ctypes.c_double(value)
    return None if value is None else ctypes.c_void_p(value.data_ptr())


def kernel(name: str, like: Tensor, **constants: int) -> Kernel | None:
    """`name`.c, compiled for the type of `like`. None on a GPU, for other types, and without a compiler."""
    if not like.is_cpu or like.dtype not in (torch.float32, torch.bfloat16):
        return None
    return _compile(os.environ.get("CC", "cc"), name, like.dtype, **constants)


@cache
def _compile(compiler: str, name: str, dtype: torch.dtype, **constants: int) -> Kernel | None:
    defined = [f"-D{key}={value}" for key, value in constants.items()]
    if dtype != torch.float32:
        defined.append("-DBFLOAT16")
    flags = [*FLAGS, "-mprefer-vector-width=512"] if torch.backends.cpu.get_cpu_capability() == "AVX512" else FLAGS
    try:
        return Kernel(_library([*shlex.split(compiler), *flags, *defined], SOURCES / f"{name}.c"))
    except (OSError, subprocess.CalledProcessError):
        log.info(f"'{compiler}' cannot compile {name}.c with OpenMP, so the slower PyTorch form runs.")
        return None


def _library(command: list[str], source: Path) -> ctypes.CDLL:
    # The key includes the predefined macros, which name the compiler and the CPU, so machines can share the cache.
    expanded = subprocess.run([*command, "-E", "-dD", "-P", source], check=True, capture_output=True).stdout
    digest = hashlib.sha256(shlex.join(command).encode() + expanded).hexdigest()
    folder, name = user_cache_path("mmtcheck") / "kernels", f"{source.stem}-{digest[:32]}"
    with suppress(OSError):
        # Loading a damaged library can crash the process, so each is named for its own checksum too.
        for cached in folder.glob(f"{name}-*.so"):
            if cached.stem == f"{name}-{file_sha256(cached)[:16]}":
                return ctypes.CDLL(str(cached))
    with tempfile.TemporaryDirectory() as scratch:
        library = Path(scratch, f"{name}.so")
        subprocess.run([*command, source, "-o", library, "-lm"], check=True, capture_output=True)
        with suppress(StepError):  # A home folder may be read-only.
            write_bytes(folder / f"{name}-{file_sha256(library)[:16]}.so", library.read_bytes())
        return ctypes.CDLL(str(library))
