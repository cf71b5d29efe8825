"""Spares an image encoder of SigLIP's kind its slowest steps besides the matrix products. It computes the same."""

import math
from typing import Any

import torch
from torch import Tensor, nn

LINEAR = 2 * math.sqrt(2 / math.pi)
CUBIC = 0.044715 * LINEAR


class SigmoidGelu(nn.Module):
    """GELU's tanh form, as 1 + tanh(x) = 2 sigmoid(2x). On a CPU, PyTorch's tanh takes several times as long."""

    def forward(self, states: Tensor) -> Tensor:
        inner = torch.addcmul(states.new_tensor(LINEAR), states, states, value=CUBIC).mul_(states)
        return inner.sigmoid_().mul_(states)


def tuned(network: Any) -> Any:
    """In bfloat16, each step of `SigmoidGelu` would round anew. On a GPU, each would launch a kernel."""
    gains_by_sigmoid = network.dtype == torch.float32 and network.device.type == "cpu"
    for name, module in list(network.named_modules()):
        if type(module).__name__.endswith("VisionEmbeddings"):
            module.register_forward_hook(_patch_by_patch)
        elif type(module).__name__ == "GELUTanh" and gains_by_sigmoid:
            network.set_submodule(name, SigmoidGelu())
    return network


def _patch_by_patch(module: nn.Module, inputs: Any, states: Any) -> Any:
    """SigLIP's states lie channel by channel in memory, and stay so. Every layer norm would transpose them anew."""
    return states.contiguous() if isinstance(states, Tensor) else states
