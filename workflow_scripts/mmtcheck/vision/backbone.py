"""A timm CNN as the paper's image encoder: the pooled vector and the grid, in one pass."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from PIL import Image

from mmtcheck.errors import InputError, StepError, suggest
from mmtcheck.settings.sections import Features

GRID_STRIDE = 16  # a ResNet's third stage, the paper's `res4_relu`


def _check_name(backbone: str, pretrained: bool) -> None:
    known = timm.list_pretrained() + timm.list_models(pretrained=pretrained)
    if backbone not in known and not (timm.is_model(backbone) and "." not in backbone and not pretrained):
        hint = suggest(backbone, known)
        raise InputError(f"timm has no model '{backbone}'. {hint if len(hint) < 200 else 'See timm.list_models().'}")


def fetch_weights(backbone: str) -> Path:
    """The backbone's safetensors file, from Hugging Face's cache or its hub."""
    _check_name(backbone, pretrained=True)
    repository = timm.models.get_pretrained_cfg_value(backbone, "hf_hub_id")
    if repository in (None, "", "timm/"):
        repository = f"timm/{backbone}"
    cached = try_to_load_from_cache(repository, "model.safetensors")
    try:
        return Path(cached if isinstance(cached, str) else hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # The hub's client raises its HTTP library's errors as well as its own.
        raise StepError(
            f"Cannot fetch the weights of {backbone} from huggingface.co/{repository} "
            f"({type(error).__name__}). Run this once with a network, or choose another `features: backbone`."
        ) from error


class Backbone:
    def __init__(self, settings: Features, device: torch.device, weights: Path | None = None) -> None:
        self.settings, self.device = settings, device
        _check_name(settings.backbone, settings.pretrained)
        local = {"file": str(weights or fetch_weights(settings.backbone))} if settings.pretrained else None
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            try:
                network: Any = timm.create_model(
                    settings.backbone, settings.pretrained, pretrained_cfg_overlay=local, features_only=True
                )
            except RuntimeError as error:
                raise InputError(f"Cannot use {settings.backbone} as a backbone: {error}") from error
        strides = network.feature_info.reduction()
        if GRID_STRIDE not in strides or getattr(network, "output_fmt", "NCHW") == "NHWC":
            raise InputError(f"{settings.backbone} has no CNN stage of stride {GRID_STRIDE}. Choose a CNN.")
        self._grid_stage = len(strides) - 1 - strides[::-1].index(GRID_STRIDE)
        self._mean, self._std = (
            255 * torch.tensor(network.pretrained_cfg[key], device=device) for key in ("mean", "std")
        )
        self._network = network.eval().to(device, memory_format=torch.channels_last)

    def crop(self, photo: Image.Image) -> np.ndarray:
        """Resize the shorter side to 256 and take the central 224 x 224, or likewise for another size."""
        size = self.settings.image_size
        side = min(photo.size) * 224 / 256
        left, top = (photo.width - side) / 2, (photo.height - side) / 2
        box = (left, top, left + side, top + side)
        return np.asarray(photo.resize((size, size), Image.Resampling.BILINEAR, box))

    @torch.inference_mode()
    def encode(self, crops: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Float16 features: pooled [photo, channel] and grid [photo, cell, channel]."""
        pixels = (torch.from_numpy(np.stack(crops)).to(self.device) - self._mean) / self._std
        stages = self._network(pixels.permute(0, 3, 1, 2))
        grid = stages[self._grid_stage]
        if self.settings.grid_size:
            grid = F.adaptive_avg_pool2d(grid, min(self.settings.grid_size, grid.size(-1)))
        pooled, grid = stages[-1].mean((2, 3)), grid.flatten(2).transpose(1, 2)
        return pooled.half().cpu().numpy(), grid.half().contiguous().cpu().numpy()
