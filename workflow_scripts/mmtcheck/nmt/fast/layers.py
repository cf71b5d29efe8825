"""Faster forms of the model's layers. Each has the weights of its plain form, and falls back on it."""

from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmtcheck.nmt.fast.attention import PackedCrossAttention, PackedSelfAttention
from mmtcheck.nmt.fast.compiler import Kernel, kernel
from mmtcheck.nmt.fusion import ImageProjection
from mmtcheck.nmt.model import AddAndNorm, Transformer
from mmtcheck.runtime.products import FastLinear, add_product, linear
from mmtcheck.settings.sections import BUILT_IN_FUSIONS

CHUNK_ROWS = 256


class CheapDropout(nn.Dropout):
    """PyTorch's CPU kernel draws a random number for each element. Here one 64-bit draw serves eight."""

    def forward(self, values: Tensor) -> Tensor:
        return dropout(values, self.p) if self.training else values


def dropout(values: Tensor, rate: float) -> Tensor:
    """On a CPU the rate is rounded to a multiple of 1/256, and the scale with it, so the mean is kept."""
    if not values.is_cpu or rate == 0:
        return F.dropout(values, rate)
    threshold = round(rate * 256)
    draws = torch.empty((values.numel() + 7) // 8, dtype=torch.int64).random_(-(2**63), None)
    kept = draws.view(torch.uint8)[: values.numel()].ge_(threshold).view(values.shape)
    return values * kept.float().mul_(256 / (256 - threshold))


def product_dtype() -> torch.dtype:
    """The type that autocast would multiply in, for our custom CPU functions, to which it does not apply."""
    return torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32


class ChunkedProjection(ImageProjection):
    """Converts float16 image grids a few rows at a time, so that no whole batch is held in float32."""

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
            out.copy_(linear(chunk, weight, bias))
        return projected

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:
        (rows,) = ctx.saved_tensors
        weight_gradient = torch.zeros(gradient.size(1), rows.size(1))
        for chunk, part in zip(_chunks(rows, gradient.dtype), gradient.split(CHUNK_ROWS), strict=True):
            add_product(weight_gradient, part.T, chunk)
        return None, weight_gradient, gradient.sum(0)


def _chunks(rows: Tensor, dtype: torch.dtype) -> Iterator[Tensor]:
    """Converts through float32, because PyTorch's direct conversion of float16 to bfloat16 is not vectorised."""
    return (chunk.float().to(dtype) for chunk in rows.split(CHUNK_ROWS))


class DropAddNorm(torch.autograd.Function):
    """norm.c under autograd."""

    @staticmethod
    def forward(
        ctx: Any, kernel: Kernel, states: Tensor, update: Tensor, weight: Tensor, bias: Tensor, rate: float, eps: float
    ) -> Tensor:
        out, normalised, inverse_sd = torch.empty_like(update), torch.empty_like(update), torch.empty(len(update))
        ctx.kernel, ctx.mask = kernel, (len(update), int(torch.randint(2**32, ())) if rate else 0, float(rate))
        kernel("norm_forward", states, update, weight, bias, out, normalised, inverse_sd, *ctx.mask, eps)
        ctx.save_for_backward(normalised, inverse_sd, weight)
        return out

    @staticmethod
    def backward(ctx: Any, out_gradient: Tensor) -> tuple[Tensor | None, ...]:
        normalised, _, weight = saved = ctx.saved_tensors
        gradients = [*map(torch.empty_like, [normalised] * 2), *map(torch.zeros_like, [weight] * 2)]
        ctx.kernel("norm_backward", out_gradient.contiguous(), *saved, *gradients, *ctx.mask)
        return None, *gradients, None, None


class FusedAddAndNorm(AddAndNorm):
    def forward(self, states: Tensor, update: Tensor) -> Tensor:  # type: ignore[override]
        if not (fast := kernel("norm", update, WIDTH=update.size(1))):
            return super().forward(states, update)
        inputs = states.to(update.dtype), update, self.weight, self.bias
        if self.training or torch.is_grad_enabled():
            return DropAddNorm.apply(fast, *inputs, self.dropout.p if self.training else 0, self.eps)
        out = torch.empty_like(update)
        fast("norm_forward", *inputs, out, None, None, update.size(0), 0, 0.0, self.eps)
        return out


FAST_LAYERS = [PackedSelfAttention, PackedCrossAttention, FusedAddAndNorm, ChunkedProjection, CheapDropout, FastLinear]


def accelerated(network: Transformer) -> Transformer:
    """Swaps each layer's class for its fast form, in place. The layers inside a user's fusion are left alone."""
    fast_form: dict[type | None, type[nn.Module]] = {layer.__base__: layer for layer in FAST_LAYERS}
    for name, layer in network.named_modules():
        if not name.startswith("fusion.") or network.fusion_name in BUILT_IN_FUSIONS:
            layer.__class__ = fast_form.get(type(layer), type(layer))
    return network
