"""Multi-head attention, initialised as fairseq's."""

from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmtcheck.nmt.folded import folded_attention
from mmtcheck.nmt.packing import Packing
from mmtcheck.nmt.short_attention import cross_attention, self_attention


@dataclass(frozen=True)
class Memory:
    """What the decoder attends to: states [sentence, position, width], and a mask to add to the scores."""

    states: Tensor
    mask: Tensor | None

    @cached_property
    def cells(self) -> Packing:
        return Packing(torch.ones(self.states.shape[:2], dtype=torch.bool))


def additive_mask(real: Tensor) -> Tensor:
    """[sentence, 1, 1, position]: 0 for a token, and minus infinity for padding."""
    return torch.where(real, 0.0, -torch.inf)[:, None, None, :]


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, causal: bool = False) -> Tensor:
    """Takes [sentence, position, head, channel] and returns [sentence, position, width]."""
    by_head = (part.transpose(1, 2) for part in (queries, keys, values))
    mask = None if mask is None else mask.to(queries.dtype)
    return F.scaled_dot_product_attention(*by_head, mask, is_causal=causal).transpose(1, 2).flatten(2)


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
        if states.is_cpu:
            return self.output(self_attention(self.query_key_value(states), packing, self.heads, causal))
        parts = packing.pad(self.query_key_value(states)).unflatten(-1, (3, self.heads, -1)).unbind(2)
        # Padding is on the right, where a causal mask hides it anyway.
        mask = additive_mask(packing.real) if packing.has_padding and not causal else None
        return self.output(packing.pack(attend(*parts, mask, causal)))


class CrossAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = _input_projections(width, 1)
        self.key_value = _input_projections(width, 2)
        self.output = _output_projection(width)

    def forward(self, states: Tensor, packing: Packing, memory: Memory) -> Tensor:
        is_long = memory.states.size(1) > 3 * packing.shape[1]
        if states.is_cpu and not is_long:
            mask = torch.zeros(memory.cells.shape) if memory.mask is None else memory.mask.flatten(1)
            key_value = self.key_value(memory.states.flatten(0, 1))
            return self.output(cross_attention(self.query(states), packing, key_value, memory.cells, mask, self.heads))
        queries = packing.pad(self.query(states)).unflatten(-1, (self.heads, -1))
        if is_long:
            context = folded_attention(queries, memory.states, memory.mask, self.key_value)
        else:
            context = attend(queries, *self.keys_and_values(memory), memory.mask)
        return self.output(packing.pack(context))

    def keys_and_values(self, memory: Memory) -> tuple[Tensor, Tensor]:
        keys, values = self.key_value(memory.states).unflatten(-1, (2, self.heads, -1)).unbind(2)
        return keys, values
