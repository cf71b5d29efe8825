"""Batches without padding. Only attention needs the padded layout, so all other layers skip the padding."""

from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


class Packing:
    """Moves between padded [sentence, position, ...] and packed [token, ...]."""

    def __init__(self, real: Tensor, device: torch.device | None = None) -> None:
        """`real` [sentence, position] is false at padding. Pass it on the CPU, since counting would stall a GPU."""
        flat = real.flatten()
        self.shape = real.shape
        self.has_padding = not bool(flat.all())
        self.real = real.to(device)
        self._token_indices = flat.nonzero().squeeze(1).to(device)
        self.positions = self._token_indices % real.size(1)
        self._padding_indices = (~flat).nonzero().squeeze(1).to(device)
        self.starts = F.pad(real.sum(1).cumsum(0), (1, 0))
        self._token_at = (flat.cumsum(0) - 1).to(device)

    def pack(self, padded: Tensor) -> Tensor:
        rows = padded.flatten(0, 1)
        return _PackOrPad.apply(rows, self._take, self._spread) if self.has_padding else rows

    def pad(self, packed: Tensor) -> Tensor:
        rows = _PackOrPad.apply(packed, self._spread, self._take) if self.has_padding else packed
        return rows.unflatten(0, self.shape)

    def _take(self, rows: Tensor) -> Tensor:
        return rows.index_select(0, self._token_indices)

    def _spread(self, rows: Tensor) -> Tensor:
        return rows.index_select(0, self._token_at).index_fill_(0, self._padding_indices, 0)


@dataclass(frozen=True)
class Memory:
    """What the decoder attends to: states [sentence, position, width], and a mask to add to the scores."""

    states: Tensor
    mask: Tensor | None

    @property
    def starts(self) -> Tensor:
        return torch.arange(len(self.states) + 1) * self.states.size(1)


class _PackOrPad(torch.autograd.Function):
    """Packing and padding are each other's gradient. Autograd would scatter and add, which is slower."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, move: Any, inverse: Any) -> Tensor:
        ctx.inverse = inverse
        return move(rows)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return ctx.inverse(gradient.contiguous()), None, None
