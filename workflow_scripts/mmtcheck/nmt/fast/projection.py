"""A linear layer over float16 image grids that never holds a whole batch of them in float32."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from mmtcheck.nmt.fast.precision import add_product, product_dtype
from mmtcheck.nmt.fusion import ImageProjection

CHUNK_ROWS = 256


class ChunkedProjection(ImageProjection):
    def forward(self, features: Tensor) -> Tensor:
        if not features.is_cpu:
            return super().forward(features)
        weight, bias = self.weight.to(product_dtype()), self.bias.to(product_dtype())
        return _Project.apply(features.flatten(0, -2), weight, bias).unflatten(0, features.shape[:-1])


class _Project(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(rows)
        projected = weight.new_empty(len(rows), len(weight))
        for chunk, out in zip(_chunks(rows, weight.dtype), projected.split(CHUNK_ROWS), strict=True):
            torch.addmm(bias, chunk, weight.T, out=out)
        return projected

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:
        (rows,) = ctx.saved_tensors
        weight_gradient = torch.zeros(gradient.size(1), rows.size(1))
        for chunk, part in zip(_chunks(rows, gradient.dtype), gradient.split(CHUNK_ROWS), strict=True):
            add_product(weight_gradient, part.T, chunk)
        return None, weight_gradient, gradient.sum(0)


def _chunks(rows: Tensor, dtype: torch.dtype) -> Iterator[Tensor]:
    """By way of float32, because PyTorch turns float16 into bfloat16 one number at a time."""
    return (chunk.float().to(dtype) for chunk in rows.split(CHUNK_ROWS))
