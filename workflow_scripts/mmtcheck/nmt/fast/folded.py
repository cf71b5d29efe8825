"""Attention from a few queries to a long memory, without the memory's keys and values.

q·(Wm) = (Wᵀq)·m, so the key projection can move to the dozen queries, away from the 196 image cells.
Likewise the value projection moves behind the weighted sum.
"""

import torch
from torch import Tensor, nn

from mmtcheck.nmt.fast.kernels.attention import PackedAttention
from mmtcheck.nmt.fast.kernels.compiler import kernel
from mmtcheck.nmt.packing import Memory, Packing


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
