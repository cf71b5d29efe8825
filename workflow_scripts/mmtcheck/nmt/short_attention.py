"""Attention over short sentences on a CPU, straight from packed tokens.

PyTorch's kernel is made for long sequences, and calls a matrix product for each head of each sentence. Here
one gather lays all heads out for a few batched products, and another brings the result back.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from mmtcheck.nmt.packing import Packing

MIN_KEYS = 16  # Below one vector's length, softmax is five times slower.


class _Layout(NamedTuple):
    """Row numbers between [token, part, head] and [part, sentence, head, position]."""

    shape: tuple[int, int, int]
    to_heads: Tensor
    to_tokens: Tensor
    gaps: Tensor

    def by_head(self, packed: Tensor, channels: int) -> Tensor:
        """A gap gets a copy of some token, which the mask hides."""
        return packed.reshape(-1, channels).index_select(0, self.to_heads).view(*self.shape, channels).float()

    def by_token(self, heads: Tensor, tokens: int) -> Tensor:
        return heads.view(-1, heads.size(-1)).index_select(0, self.to_tokens).view(tokens, -1)


@lru_cache(maxsize=8)  # All layers of a batch share them.
def _layout(packing: Packing, parts: int, heads: int, length: int) -> _Layout:
    sentences, extra = packing.shape[0], length - packing.shape[1]
    part, head = torch.arange(parts), torch.arange(heads)
    token = F.pad(packing.token_at.view(packing.shape), (0, extra))
    to_heads = (token[None, :, None, :] * parts + part[:, None, None, None]) * heads + head[:, None]
    sentence = (packing.slots // packing.shape[1])[:, None, None]
    to_tokens = ((part[:, None] * sentences + sentence) * heads + head) * length + packing.positions[:, None, None]
    gaps = (~F.pad(packing.real, (0, extra)))[None, :, None, :].expand_as(to_heads).flatten().nonzero().squeeze(1)
    return _Layout((parts, sentences * heads, length), to_heads.flatten(), to_tokens.flatten(), gaps)


def self_attention(query_key_value: Tensor, packing: Packing, heads: int, causal: bool) -> Tensor:
    """From [token, 3 * width] to [token, width]."""
    length = packing.shape[1]
    keys = max(length, MIN_KEYS)
    if causal:
        mask = torch.full((length, keys), -torch.inf).triu(1)
    else:
        mask = _key_mask(torch.where(packing.real, 0.0, -torch.inf), keys, heads)
    layouts = [_layout(packing, 3, heads, keys)]
    return _Attention.apply(mask, _layout(packing, 1, heads, length), layouts, heads, query_key_value)


def cross_attention(
    query: Tensor, packing: Packing, key_value: Tensor, cells: Packing, mask: Tensor, heads: int
) -> Tensor:
    """`key_value` has a row for each of `cells`, and `mask` is [sentence, position]."""
    keys = max(cells.shape[1], MIN_KEYS)
    layouts = [_layout(packing, 1, heads, packing.shape[1]), _layout(cells, 2, heads, keys)]
    return _Attention.apply(_key_mask(mask, keys, heads), layouts[0], layouts, heads, query, key_value)


def _key_mask(mask: Tensor, keys: int, heads: int) -> Tensor:
    return F.pad(mask, (0, keys - mask.size(1)), value=-torch.inf).repeat_interleave(heads, dim=0).unsqueeze(1)


def _split(stacks: list[Tensor], length: int) -> tuple[Tensor, Tensor, Tensor]:
    queries, keys, values = (part for stack in stacks for part in stack)
    return queries[:, :length], keys, values


class _Attention(torch.autograd.Function):
    @staticmethod
    @torch.autocast("cpu", enabled=False)
    def forward(ctx: Any, mask: Tensor, output: _Layout, layouts: list[_Layout], heads: int, *packed: Tensor) -> Tensor:
        channels = packed[0].size(1) // (layouts[0].shape[0] * heads)
        stacks = [layout.by_head(rows, channels) for layout, rows in zip(layouts, packed, strict=True)]
        queries, keys, values = _split(stacks, output.shape[2])
        weights = torch.baddbmm(mask, queries, keys.transpose(1, 2), alpha=channels**-0.5).softmax(-1)
        ctx.save_for_backward(weights, *stacks)
        ctx.output, ctx.layouts, ctx.tokens = output, layouts, [len(rows) for rows in packed]
        return output.by_token(torch.bmm(weights, values), len(packed[0]))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        weights, *stacks = ctx.saved_tensors
        length, channels = ctx.output.shape[2], stacks[0].size(-1)
        queries, keys, values = _split(stacks, length)
        gradient = ctx.output.by_head(gradient, channels)[0]
        gradient.view(-1, channels).index_fill_(0, ctx.output.gaps, 0)
        of_weights = torch.bmm(gradient, values.transpose(1, 2))
        of_scores = torch._softmax_backward_data(of_weights, weights, -1, weights.dtype).mul_(channels**-0.5)
        results = [torch.empty_like(stack) for stack in stacks]
        of_queries, of_keys, of_values = _split(results, length)
        of_queries.copy_(torch.bmm(of_scores, keys))
        torch.bmm(of_scores.transpose(1, 2), queries, out=of_keys)
        torch.bmm(weights.transpose(1, 2), gradient, out=of_values)
        return None, None, None, None, *map(_Layout.by_token, ctx.layouts, results, ctx.tokens)
