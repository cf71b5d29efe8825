"""From a photo to its pooled vector and its grid, in one pass."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from timm.models.resnet import BasicBlock, Bottleneck
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from mmtcheck.errors import InputError
from mmtcheck.runtime.hardware import has_bfloat16
from mmtcheck.settings.sections import Features
from mmtcheck.vision.networks import load_network
from mmtcheck.vision.weights import find_weights

MAX_ASPECT = 8


def is_resnet(network: nn.Module) -> bool:
    return any(isinstance(module, BasicBlock | Bottleneck) for module in network.modules())


def fold_batch_norms(resnet: nn.Module) -> None:
    """Saves a pass over every layer's output. Only timm's ResNets are sure to list a norm after its convolution."""
    for parent in list(resnet.modules()):
        for (name, first), (next_name, second) in pairwise(list(parent.named_children())):
            if type(first) is nn.Conv2d and type(second) is nn.BatchNorm2d:
                setattr(parent, name, fuse_conv_bn_eval(first, second))
                setattr(parent, next_name, nn.Identity())


class Backbone:
    def __init__(self, settings: Features, device: torch.device, weights: Path | None = None) -> None:
        if settings.recipe == "given":
            raise InputError(
                f"This model was trained on the features in {settings.backbone}, so it cannot read a photo."
            )
        self.settings, self.device = settings.settled(), device
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            self.network = network = load_network(self.settings, weights or find_weights(settings))
        self._mean = 255 * torch.tensor(network.mean, device=device)[:, None, None]
        self._std = 255 * torch.tensor(network.std, device=device)[:, None, None]
        if resnet := is_resnet(network.module.eval()):
            fold_batch_norms(network.module)
        # bfloat16 is tested only for these networks. On a GPU it gains nothing, as decoding the photos is slower.
        is_tested = resnet or type(network.module).__name__ == "Dinov2Model"
        self._in_bfloat16 = is_tested and device.type == "cpu" and has_bfloat16(device)
        network.module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def crop(self, photo: Image.Image) -> np.ndarray:
        # The libraries resize before they crop, which would turn a thin strip into gigabytes.
        if self.network.crop and max(photo.size) > MAX_ASPECT * min(photo.size):
            left, top = (max(0, side - MAX_ASPECT * min(photo.size)) // 2 for side in photo.size)
            photo = photo.crop((left, top, photo.width - left, photo.height - top))
        return self.network.prepare(photo)

    @torch.inference_mode()
    def encode(self, crops: Sequence[np.ndarray], in_float32: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Float16 features: pooled [photo, channel] and grid [photo, cell, channel]."""
        pixels = (torch.from_numpy(np.stack(crops)).to(self.device) - self._mean) / self._std
        with torch.autocast("cpu", torch.bfloat16, enabled=self._in_bfloat16 and not in_float32):
            pooled, grid = self.network.encode(pixels.contiguous(memory_format=torch.channels_last))
        if self.settings.grid_size:
            grid = F.adaptive_avg_pool2d(grid.float(), min(self.settings.grid_size, grid.size(-1)))
        return pooled.half().cpu().numpy(), grid.flatten(2).transpose(1, 2).half().contiguous().cpu().numpy()
