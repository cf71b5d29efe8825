"""Matrix products in bfloat16 while training, where the hardware has it. Weights and sums stay in float32."""

from functools import cache

import torch
from torch import Tensor

from mmtcheck.nmt.fast.torch_internals import cpu_has_bfloat16


@cache
def has_bfloat16(device: torch.device) -> bool:
    """Without the instructions, PyTorch emulates them, a hundred times slower."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.backends.cpu.get_cpu_capability() == "AVX512" and cpu_has_bfloat16()


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))


def product_dtype() -> torch.dtype:
    """For the hand-written CPU functions, which autocast does not reach."""
    return torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32


def add_product(total: Tensor, left: Tensor, right: Tensor) -> None:
    if left.dtype == total.dtype:
        total.addmm_(left, right)
    else:
        total += (left @ right).float()  # Adding across types is far slower.
