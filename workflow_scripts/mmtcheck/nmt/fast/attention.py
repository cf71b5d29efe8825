"""Attention on packed tokens by a C kernel, and a cheaper form for a long memory such as an image grid."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from mmtcheck.nmt.attention import CrossAttention, SelfAttention
from mmtcheck.nmt.fast.compiler import Kernel, kernel
from mmtcheck.nmt.packing import Memory, Packing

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


def folded_attention(queries: Tensor, packing: Packing, memory: Memory, key_value: nn.Linear) -> Tensor:
    """Queries are [token, head, channel], and the result [token, width]."""
    _, heads, channels = queries.shape
    key_weight, value_weight = key_value.weight.view(2, heads, channels, -1).unbind(0)
    # The key's bias adds the same to every score of a query, and the softmax takes it away again.
    # `_mix` scales by the whole width, where a head's channels are meant.
    folded = torch.einsum("thc,hcw->thw", queries, key_weight * heads**0.5)
    mixed = _mix(folded, packing, memory)
    return torch.einsum("thw,hcw->thc", mixed, value_weight).flatten(1) + key_value.bias.chunk(2)[1]


def _mix(folded: Tensor, packing: Packing, memory: Memory) -> Tensor:
    """Each of [token, head, width] attends to the memory's states as they are."""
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
