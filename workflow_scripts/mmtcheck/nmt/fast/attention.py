"""Attention on packed tokens by a C kernel, and a cheaper form for a long memory such as an image grid."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from mmtcheck.nmt.attention import CrossAttention, SelfAttention
from mmtcheck.nmt.batching import Memory, Packing
from mmtcheck.nmt.fast.compiler import Kernel, kernel

WIDEST_VECTOR = 16  # The kernel rounds lengths up to its tile size, which always divides this.


class PackedAttention(torch.autograd.Function):
    """attention.c under autograd: from queries [token, width] and keys with values [token, 2 * width] to contexts.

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
        query_part, key_part = _parts(queries, keys)
        longest = (int(offsets.diff().max()) for offsets in starts)
        weights_per_head = math.prod(math.ceil(length / WIDEST_VECTOR) * WIDEST_VECTOR for length in longest)
        weights = torch.empty(len(starts[0]) - 1, heads, weights_per_head)
        ctx.save_for_backward(queries, keys, weights)
        ctx.kernel = kernel
        ctx.layout = (weights_per_head, *starts, mask, len(weights), query_part.stride(0), key_part.stride(0), causal)
        context = queries.new_empty(query_part.shape)
        kernel("attention", query_part, key_part, context, None, None, weights, *ctx.layout)
        return context

    @staticmethod
    def backward(ctx: Any, context_gradient: Tensor) -> tuple[Tensor | None, ...]:
        queries, keys, weights = ctx.saved_tensors
        gradients = torch.empty_like(queries), None if keys is None else torch.empty_like(keys)
        tensors = *_parts(queries, keys), context_gradient.contiguous(), *_parts(*gradients), weights
        ctx.kernel("attention", *tensors, *ctx.layout)
        return None, None, *gradients, None, None, None


def _parts(queries: Tensor, keys: Tensor | None) -> tuple[Tensor, Tensor]:
    width = queries.size(1) // 3
    return (queries[:, :width], queries[:, width:]) if keys is None else (queries, keys)


def folded_attention(queries: Tensor, packing: Packing, memory: Memory, key_value: nn.Linear) -> Tensor:
    """Attention from queries [token, head, channel] to a long memory, without computing its keys and values.

    q·(Wm) = (Wᵀq)·m, so the key projection is applied to the dozen queries and not to the 196 image cells.
    Likewise the value projection is applied after the weighted sum.
    """
    _, heads, channels = queries.shape
    key_weight, value_weight = key_value.weight.view(2, heads, channels, -1).unbind(0)
    # The key's bias adds the same to every score of a query, and the softmax takes it away again.
    # `_mix` scales the scores by the model's width, so the factor corrects that to one head's width.
    folded = torch.einsum("thc,hcw->thw", queries, key_weight * heads**0.5)
    mixed = _mix(folded, packing, memory)
    return torch.einsum("thw,hcw->thc", mixed, value_weight).flatten(1) + key_value.bias.chunk(2)[1]


def _mix(folded: Tensor, packing: Packing, memory: Memory) -> Tensor:
    """Attention from [token, head, width], with the memory's states as both keys and values."""
    _, heads, width = folded.shape
    if fast := kernel("attention", folded, WIDTH=width, HEADS=1, KEYS_ARE_VALUES=1):
        queries, states = folded.flatten(0, 1).contiguous(), memory.states.flatten(0, 1).to(folded.dtype).contiguous()
        starts = (packing.starts * heads, memory.starts)
        return PackedAttention.apply(fast, 1, queries, states, starts, memory.mask, False).view(folded.shape)
    scores = packing.pad(folded * width**-0.5).flatten(1, 2) @ memory.states.transpose(1, 2)
    if memory.mask is not None:
        scores += memory.mask.squeeze(1).to(scores.dtype)
    return packing.pack((scores.softmax(-1) @ memory.states).unflatten(1, (-1, heads)))


class PackedSelfAttention(SelfAttention):
    def attend(self, projected: Tensor, packing: Packing, causal: bool) -> Tensor:
        if fast := kernel("attention", projected, WIDTH=projected.size(1) // 3, HEADS=self.heads):
            return PackedAttention.apply(fast, self.heads, projected, None, (packing.starts,) * 2, None, causal)
        return super().attend(projected, packing, causal)


class PackedCrossAttention(CrossAttention):
    def attend(self, queries: Tensor, packing: Packing, memory: Memory) -> Tensor:
        if memory.states.size(1) > 3 * packing.shape[1]:
            return folded_attention(queries.unflatten(-1, (self.heads, -1)), packing, memory, self.key_value)
        if fast := kernel("attention", queries, WIDTH=queries.size(1), HEADS=self.heads):
            keys, starts = self.key_value(memory.states.flatten(0, 1)), (packing.starts, memory.starts)
            return PackedAttention.apply(fast, self.heads, queries, keys, starts, memory.mask, False)
        return super().attend(queries, packing, memory)
