"""Matrix products in bfloat16 while training, where the hardware has it. Weights and sums stay in float32."""

import torch
from torch import Tensor

from mmtcheck.runtime.hardware import has_bfloat16


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))


def product_dtype() -> torch.dtype:
    """The type that autocast would multiply in, for our custom CPU functions, to which it does not apply."""
    return torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32


def add_product(total: Tensor, left: Tensor, right: Tensor) -> None:
    if left.dtype == total.dtype:
        total.addmm_(left, right)
    else:
        total += (left @ right).float()  # Adding across types is far slower.
