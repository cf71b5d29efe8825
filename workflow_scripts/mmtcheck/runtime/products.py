"""The fastest matrix product for this CPU.

PyTorch gives float32 products to MKL, which uses only half of a recent AMD core. There we give them to oneDNN, which
PyTorch also contains. The choice goes by the CPU's maker and not by a timing, so that every run rounds alike.
"""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmtcheck.runtime.hardware import onednn_linear, onednn_quantised

CPU_INFO = Path("/proc/cpuinfo")
# oneDNN compiles a kernel for each shape, which a smaller product does not repay.
FEWEST_ROWS, FEWEST_MULTIPLICATIONS = 8, 2_000_000
# Without VNNI instructions, pairs of products are summed in 16 bits, which leaves one factor only 7.
INPUT_LEVELS, WEIGHT_LEVELS, INPUT_ZERO = 127, 63, 128

Network = TypeVar("Network", bound=nn.Module)


def has_onednn() -> bool:
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


@cache
def prefers_onednn() -> bool:
    with suppress(OSError):
        return has_onednn() and "AuthenticAMD" in CPU_INFO.read_text()
    return False


def _goes_to_onednn(inputs: Tensor, weight: Tensor) -> bool:
    return (
        inputs.is_cpu
        and inputs.dtype == weight.dtype == torch.float32
        and inputs.numel() >= FEWEST_ROWS * inputs.size(-1)
        and inputs.numel() * weight.size(0) >= FEWEST_MULTIPLICATIONS
        and not torch.is_autocast_enabled("cpu")
        and prefers_onednn()
    )


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As `F.linear`."""
    if not _goes_to_onednn(inputs, weight):
        return F.linear(inputs, weight, bias)
    if torch.is_grad_enabled():
        return _Linear.apply(inputs.flatten(0, -2), weight, bias).unflatten(0, inputs.shape[:-1])
    return onednn_linear(inputs, weight, bias)


def product(left: Tensor, right: Tensor) -> Tensor:
    return linear(left, right.T)


def add_product(total: Tensor, left: Tensor, right: Tensor) -> None:
    if left.dtype == total.dtype and not _goes_to_onednn(left, right.T):
        total.addmm_(left, right)
    else:
        total += product(left, right).float()  # Adding across types is far slower.


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        return onednn_linear(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        of_inputs, of_weight, of_bias = ctx.needs_input_grad
        return (
            product(gradient, weight) if of_inputs else None,
            product(inputs.T, gradient).T if of_weight else None,
            gradient.sum(0) if of_bias else None,
        )


class FastLinear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self.weight, self.bias)


class FastPointwiseConvolution(nn.Conv2d):
    """PyTorch gives other convolutions to oneDNN itself, but those of one pixel to MKL."""

    def forward(self, inputs: Tensor) -> Tensor:
        pixels, weight = inputs.movedim(-3, -1), self.weight.flatten(1)
        if not _goes_to_onednn(pixels, weight):
            return super().forward(inputs)
        return linear(pixels, weight, self.bias).movedim(-1, -3)


def _is_pointwise(layer: nn.Conv2d) -> bool:
    return layer.kernel_size == layer.stride == (1, 1) and layer.padding == (0, 0) and layer.groups == 1


def with_fast_products(network: Network) -> Network:
    """Changes its layers in place. A quantised layer, whose class or whose weight's class is another, stays."""
    for layer in network.modules():
        if type(layer) is nn.Linear and type(layer.weight) is nn.Parameter:
            layer.__class__ = FastLinear
        elif type(layer) is nn.Conv2d and _is_pointwise(layer):
            layer.__class__ = FastPointwiseConvolution
    return network


class Int8Linear:
    """A product in 8 bits, which is two to four times as fast and good to two digits. It needs `has_onednn`."""

    def __init__(self, weight: Tensor) -> None:
        rounded, scales = _rounded(weight, WEIGHT_LEVELS)
        # oneDNN takes its inputs unsigned, and this bias takes their offset away again.
        self._product = onednn_quantised(rounded.to(torch.int8), scales, -INPUT_ZERO * scales * rounded.sum(1))

    def __call__(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The product, and for each of its rows the factor by which it is still to be multiplied."""
        rounded, scales = _rounded(rows, INPUT_LEVELS)
        return self._product(rounded.add_(INPUT_ZERO).to(torch.uint8)), scales


def _rounded(rows: Tensor, levels: int) -> tuple[Tensor, Tensor]:
    """Whole numbers from -levels to levels, and each row's scale."""
    scales = rows.abs().amax(1).clamp_min_(1e-30) / levels
    return (rows / scales[:, None]).round_(), scales
