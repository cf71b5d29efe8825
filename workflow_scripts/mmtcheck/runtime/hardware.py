"""Choose the device, and set the process up for it."""

import ctypes
import mmap
import os
import platform
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

from mmtcheck.errors import InputError, suggest
from mmtcheck.runtime.progress import log

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4
HUGE_PAGE_HEAP_BYTES = 2**31
# oneDNN compiles a kernel for each shape, and batches differ in shape. A large cache fragments the heap.
KERNEL_CACHES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "128", "LRU_CACHE_CAPACITY": "128"}
GPU_DRIVER = Path("/dev/nvidiactl")
ADVICE = (
    "Install a build of PyTorch that suits the GPU and its driver (pytorch.org/get-started). Builds for CUDA 13 need "
    "driver 580, and a V100 or older needs the one for CUDA 12.6. Or set `compute: {device: cpu}`."
)

# All that we use of PyTorch's private API. `pyproject.toml` bounds its version.
divide_all = torch._foreach_div_
copy_all = torch._foreach_copy_
fused_adam = torch._fused_adam_
cpu_has_bfloat16 = torch.cpu._is_avx512_bf16_supported


def onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """The public way, `Tensor.to_mkldnn`, copies every input and output, which costs up to a third of the speed."""
    bias = None if bias is None else bias.contiguous()  # It would ignore the strides.
    return torch.ops.mkldnn._linear_pointwise.default(inputs, weight, bias, "none", [], "")


def onednn_quantised(weight: Tensor, scales: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
    """A linear layer from uint8 to float32, with int8 weights. `torch._int_mm` would need AVX-512."""
    packed, zeros = torch.ops.onednn.qlinear_prepack(weight, None), torch.zeros(len(weight), dtype=torch.int64)
    layer, as_float32 = torch.ops.onednn.qlinear_pointwise, (1.0, 0, torch.float32)
    return lambda rows: layer(rows, 1.0, 0, packed, scales, zeros, bias, *as_float32, "none", [], "")


@cache
def _keep_heap() -> None:
    """Stops glibc from returning each freed tensor to the system, which costs page faults for the next one."""
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, -1)
    # Grow the heap once and ask for huge pages there. Only what is used later takes up memory.
    libc.valloc.restype, size = ctypes.c_void_p, ctypes.c_size_t(HUGE_PAGE_HEAP_BYTES)
    if heap := ctypes.c_void_p(libc.valloc(size)):
        libc.madvise(heap, size, mmap.MADV_HUGEPAGE)
        libc.free(heap)


def set_up(device: str = "auto", threads: int | None = None) -> torch.device:
    if threads:
        torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    os.environ.update({name: size for name, size in KERNEL_CACHES.items() if name not in os.environ})
    if platform.libc_ver()[0] == "glibc":
        _keep_heap()
    if device == "cpu":
        return torch.device("cpu")
    with warnings.catch_warnings(record=True) as caught:  # Only a warning says why, such as an old driver.
        warnings.simplefilter("always")
        if torch.cuda.is_available():
            return _choose_gpu("cuda" if device == "auto" else device)
    problem = f"PyTorch {torch.__version__} finds no GPU" + "".join(f" ({warning.message})" for warning in caught[:1])
    advice = ADVICE if GPU_DRIVER.exists() else "Use 'auto' or 'cpu'."
    if device != "auto":
        raise InputError(f"The device is set to '{device}', but {problem}. {advice}")
    if GPU_DRIVER.exists():
        log.warning(f"This machine has NVIDIA's driver, but {problem}, so the work runs on the CPU. {advice}")
    return torch.device("cpu")


def _choose_gpu(name: str) -> torch.device:
    gpus = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    if name not in ("cuda", *gpus):
        raise InputError(f"There is no device '{name}'. {suggest(name, ['cpu', *gpus])}")
    if name in gpus:
        torch.cuda.set_device(name)  # Streams, graphs and pinned memory belong to the current device.
    try:
        torch.ones(1, device=name).add(1).item()  # `is_available` is true even if PyTorch has no kernels for it.
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"PyTorch {torch.__version__} cannot drive the GPU ({cause}). {ADVICE}") from error
    # cuDNN's attention builds a plan for each shape, which is slow when batches differ in shape.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return torch.device(name)


@cache
def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16. PyTorch's emulation is a hundred times slower."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.backends.cpu.get_cpu_capability() == "AVX512" and cpu_has_bfloat16()
