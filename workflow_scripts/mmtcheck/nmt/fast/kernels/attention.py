"""attention.c under autograd."""

import math
from typing import Any

import torch
from torch import Tensor

from mmtcheck.nmt.fast.kernels.compiler import Kernel

WIDEST_VECTOR = 16  # The kernel rounds lengths up to its tiles, which divide this.


class PackedAttention(torch.autograd.Function):
    """From queries [token, width] and keys with values [token, 2 * width] to the context [token, width].

    For self-attention, `queries` holds all three, and `keys` is None. Keys that are also the values are [token, width].
    """

    @staticmethod
    def forward(
        ctx: Any,
        kernel: Kernel,
        heads: int,
        queries: Tensor,
        keys: Tensor | None,
        starts: tuple[Tensor, Tensor],
        mask: Tensor | None,
        causal: bool,
    ) -> Tensor:
        own_queries, own_keys = _parts(queries, keys)
        room = math.prod(-(-int(own.diff().max()) // WIDEST_VECTOR) * WIDEST_VECTOR for own in starts)
        weights = torch.empty(len(starts[0]) - 1, heads, room)
        ctx.save_for_backward(queries, keys, weights)
        ctx.kernel = kernel
        ctx.layout = (room, *starts, mask, len(weights), own_queries.stride(0), own_keys.stride(0), causal)
        context = queries.new_empty(own_queries.shape)
        kernel("attention", own_queries, own_keys, context, None, None, weights, *ctx.layout)
        return context

    @staticmethod
    def backward(ctx: Any, of_context: Tensor) -> tuple[Tensor | None, ...]:
        queries, keys, weights = ctx.saved_tensors
        gradients = torch.empty_like(queries), None if keys is None else torch.empty_like(keys)
        tensors = *_parts(queries, keys), of_context.contiguous(), *_parts(*gradients), weights
        ctx.kernel("attention", *tensors, *ctx.layout)
        return None, None, *gradients, None, None, None


def _parts(queries: Tensor, keys: Tensor | None) -> tuple[Tensor, Tensor]:
    width = queries.size(1) // 3
    return (queries[:, :width], queries[:, width:]) if keys is None else (queries, keys)
