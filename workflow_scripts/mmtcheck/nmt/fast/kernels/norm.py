"""norm.c under autograd."""

from typing import Any

import torch
from torch import Tensor

from mmtcheck.nmt.fast.kernels.compiler import Kernel


class DropAddNorm(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, kernel: Kernel, states: Tensor, update: Tensor, weight: Tensor, bias: Tensor, rate: float, eps: float
    ) -> Tensor:
        out, normalised, inverse_sd = torch.empty_like(update), torch.empty_like(update), torch.empty(len(update))
        ctx.kernel, ctx.mask = kernel, (len(update), int(torch.randint(2**32, ())) if rate else 0, float(rate))
        kernel("norm_forward", states, update, weight, bias, out, normalised, inverse_sd, *ctx.mask, eps)
        ctx.save_for_backward(normalised, inverse_sd, weight)
        return out

    @staticmethod
    def backward(ctx: Any, of_out: Tensor) -> tuple[Tensor | None, ...]:
        normalised, _, weight = saved = ctx.saved_tensors
        gradients = [*map(torch.empty_like, [normalised] * 2), *map(torch.zeros_like, [weight] * 2)]
        ctx.kernel("norm_backward", of_out.contiguous(), *saved, *gradients, *ctx.mask)
        return None, *gradients, None, None
