"""Multi-head attention, initialised as fairseq's."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmtcheck.nmt.batching import Memory, Packing


def additive_mask(real: Tensor) -> Tensor:
    """[sentence, 1, 1, position]: 0 for a token, and minus infinity for padding."""
    return torch.where(real, 0.0, -torch.inf)[:, None, None, :]


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, causal: bool = False) -> Tensor:
    """Takes [sentence, position, head, channel] and returns [sentence, position, width]."""
    if queries.is_cpu and queries.dtype == torch.bfloat16:  # PyTorch's CPU backward pass is slow in bfloat16.
        with torch.autocast("cpu", enabled=False):
            return attend(queries.float(), keys.float(), values.float(), mask, causal)
    mask = None if mask is None else mask.to(queries.dtype)
    queries, keys, values = (part.transpose(1, 2) for part in (queries, keys, values))
    return F.scaled_dot_product_attention(queries, keys, values, mask, is_causal=causal).transpose(1, 2).flatten(2)


def _input_projections(width: int, count: int) -> nn.Linear:
    """Several of the query, key and value projections in one matrix product."""
    layer = nn.Linear(width, count * width)
    for weight in layer.weight.split(width):
        nn.init.xavier_uniform_(weight, gain=2**-0.5)
    return layer


def _output_projection(width: int) -> nn.Linear:
    layer = nn.Linear(width, width)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query_key_value = _input_projections(width, 3)
        self.output = _output_projection(width)

    def forward(self, states: Tensor, packing: Packing, causal: bool) -> Tensor:
        return self.output(self.attend(self.query_key_value(states), packing, causal))

    def attend(self, projected: Tensor, packing: Packing, causal: bool) -> Tensor:
        queries, keys, values = packing.pad(projected).unflatten(-1, (3, self.heads, -1)).unbind(2)
        # Padding is on the right, where a causal mask hides it anyway.
        mask = additive_mask(packing.real) if packing.has_padding and not causal else None
        return packing.pack(attend(queries, keys, values, mask, causal))


class CrossAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = _input_projections(width, 1)
        self.key_value = _input_projections(width, 2)
        self.output = _output_projection(width)

    def forward(self, states: Tensor, packing: Packing, memory: Memory) -> Tensor:
        return self.output(self.attend(self.query(states), packing, memory))

    def attend(self, queries: Tensor, packing: Packing, memory: Memory) -> Tensor:
        keys, values = self.key_value(memory.states).unflatten(-1, (2, self.heads, -1)).unbind(2)
        return packing.pack(attend(packing.pad(queries).unflatten(-1, (self.heads, -1)), keys, values, memory.mask))

    def weights(self, states: Tensor, memory: Memory) -> Tensor:
        """The attention weights [sentence, position] of one state for each sentence, averaged over the heads."""
        queries = self.query(states).unflatten(-1, (self.heads, -1))
        keys = self.key_value(memory.states).unflatten(-1, (2, self.heads, -1))[:, :, 0]
        scores = torch.einsum("shc,sphc->shp", queries, keys) * queries.size(-1) ** -0.5
        return (scores if memory.mask is None else scores + memory.mask.squeeze(1)).softmax(-1).mean(1)
