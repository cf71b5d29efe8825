"""Attention from a few queries to a long memory, without the memory's keys and values.

q·(Wm) = (Wᵀq)·m, so the key projection can move to the dozen queries, away from the 196 image cells.
Likewise the value projection moves behind the weighted sum.
"""

import torch
from torch import Tensor, nn


def folded_attention(queries: Tensor, memory: Tensor, mask: Tensor | None, key_value: nn.Linear) -> Tensor:
    """Queries are [sentence, position, head, channel], and the result [sentence, position, width]."""
    sentences, positions, heads, channels = queries.shape
    key_weight, value_weight = key_value.weight.view(2, heads, channels, -1).unbind(0)
    # The key's bias adds the same to every score of a query, and the softmax takes it away again.
    folded = torch.einsum("sphc,hcw->sphw", queries, key_weight * channels**-0.5).flatten(1, 2)
    scores = folded @ memory.transpose(1, 2)
    if mask is not None:
        scores += mask.squeeze(1).to(scores.dtype)
    mixed = (scores.softmax(-1) @ memory).view(sentences, positions, heads, -1)
    return torch.einsum("sphw,hcw->sphc", mixed, value_weight).flatten(2) + key_value.bias.chunk(2)[1]
