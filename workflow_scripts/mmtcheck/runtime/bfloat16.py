"""Whether a device multiplies in bfloat16."""

from functools import cache

import torch

from mmtcheck.runtime.torch_internals import cpu_has_bfloat16


@cache
def has_bfloat16(device: torch.device) -> bool:
    """Without the instructions, PyTorch emulates them, a hundred times slower."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.backends.cpu.get_cpu_capability() == "AVX512" and cpu_has_bfloat16()
