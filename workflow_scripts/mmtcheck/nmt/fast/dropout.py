"""Dropout with cheap masks. PyTorch's CPU kernel draws a number for each element; here one draw serves eight."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class CheapDropout(nn.Dropout):
    def forward(self, values: Tensor) -> Tensor:
        return dropout(values, self.p) if self.training else values


def dropout(values: Tensor, rate: float) -> Tensor:
    """On a CPU the rate is rounded to a multiple of 1/256, and the scale with it, so the mean is kept."""
    if not values.is_cpu or rate == 0:
        return F.dropout(values, rate)
    threshold = round(rate * 256)
    draws = torch.empty((values.numel() + 7) // 8, dtype=torch.int64).random_(-(2**63), None)
    kept = draws.view(torch.uint8)[: values.numel()].ge_(threshold).view(values.shape)
    return values * kept.float().mul_(256 / (256 - threshold))
