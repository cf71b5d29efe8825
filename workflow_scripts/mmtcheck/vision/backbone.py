"""An image encoder from timm or transformers: from a photo to its pooled vector and its grid, in one pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import isqrt
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import torch.nn.functional as F
from PIL import Image
from timm.models.resnet import BasicBlock, Bottleneck
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from mmtcheck.errors import InputError
from mmtcheck.runtime.hardware import has_bfloat16
from mmtcheck.runtime.products import with_fast_products
from mmtcheck.settings.sections import Features
from mmtcheck.vision.features import PAPER_CROP
from mmtcheck.vision.weights import check_timm_name, find_weights, is_saved_by_timm

GRID_STRIDE = 16  # a ResNet's third stage, the paper's `res4_relu`
# The supported families of transformers' models; others may shuffle or pad their patches. False means that
# `pooler_output` is untrained, so the class token is used.
HAS_POOLER = {"vit": False, "deit": False, "dinov2": True, "dinov2_with_registers": True, "clip": True, "siglip": True}

MAX_ASPECT = 8


@dataclass(frozen=True)
class Network:
    """`prepare` gives bytes [channel, row, column], and `crop` is as in `FeatureIndex`.

    `encode` takes normalised pixels, and gives the pooled vectors and the grids [photo, channel, row, column].
    """

    module: nn.Module
    prepare: Callable[[Image.Image], np.ndarray]
    encode: Callable[[Tensor], tuple[Tensor, Tensor]]
    mean: tuple[float, ...]
    std: tuple[float, ...]
    crop: float | None


def load_network(settings: Features, weights: Path | None) -> Network:
    is_folder = weights is not None and weights.is_dir()
    if weights and is_folder and not (weights / "config.json").exists():
        raise InputError(f"{weights} has no config.json, so it is no model saved by transformers or timm.")
    try:
        if weights and is_folder and not is_saved_by_timm(weights):
            return _from_transformers(settings, weights)
        return _from_timm(settings, weights)
    except InputError:
        raise
    except Exception as error:  # Both libraries raise many types of error for unsuitable files.
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise InputError(f"Cannot use {settings.backbone} as a backbone: {cause}") from error


def _as_grid(tokens: Tensor, patches: int) -> Tensor:
    """The patches come after the class token and any registers."""
    return tokens[:, -patches:].transpose(1, 2).unflatten(2, (isqrt(patches), -1))


def _create(settings: Features, weights: Path | None, **options: Any) -> Any:
    if weights and weights.is_dir():
        return timm.create_model(f"local-dir:{weights}", settings.pretrained, **options)
    check_timm_name(settings.backbone, settings.pretrained)
    # With `custom_load`, timm would expect the original authors' file format, which the hub's file is not in.
    local = {"file": str(weights), "custom_load": False} if settings.pretrained else None
    return timm.create_model(settings.backbone, settings.pretrained, pretrained_cfg_overlay=local, **options)


def _from_timm(settings: Features, weights: Path | None) -> Network:
    if settings.by_paper:
        model = _create(settings, weights, features_only=True)
    else:
        model = _create(settings, weights)
        if settings.image_size and model.pretrained_cfg.get("fixed_input_size"):
            model = _create(settings, weights, img_size=settings.image_size)
    config = timm.data.resolve_model_data_config(model)
    if settings.by_paper:
        config |= {"crop_pct": PAPER_CROP, "crop_mode": "center", "interpolation": "bilinear"}
    if settings.image_size:
        config["input_size"] = (3, settings.image_size, settings.image_size)
    transform = timm.data.create_transform(**config, normalize=False)
    encode = _as_in_paper(model, settings) if settings.by_paper else _as_designed(model)
    crop = config["crop_pct"] if config["crop_mode"] == "center" else None
    return Network(model, lambda photo: transform(photo).numpy(), encode, config["mean"], config["std"], crop)


def _as_in_paper(model: Any, settings: Features) -> Callable[[Tensor], tuple[Tensor, Tensor]]:
    strides = model.feature_info.reduction()
    if GRID_STRIDE not in strides or getattr(model, "output_fmt", "NCHW") == "NHWC":
        raise InputError(
            f"{settings.backbone} has no CNN stage of stride {GRID_STRIDE}. Set `features: {{recipe: own}}`."
        )
    grid_stage = len(strides) - 1 - strides[::-1].index(GRID_STRIDE)

    def encode(pixels: Tensor) -> tuple[Tensor, Tensor]:
        stages = model(pixels)
        return stages[-1].float().mean((2, 3)), stages[grid_stage]

    return encode


def _as_designed(model: Any) -> Callable[[Tensor], tuple[Tensor, Tensor]]:
    """A Transformer's grid is its last patches. A network in stages gives its last of stride 16, as in the paper."""
    stages = [stage["module"] for stage in getattr(model, "feature_info", []) if stage["reduction"] == GRID_STRIDE]
    caught: list[Tensor] = []
    if stages and not hasattr(model, "num_prefix_tokens"):
        model.get_submodule(stages[-1]).register_forward_hook(lambda _, __, output: caught.append(output.clone()))

    def encode(pixels: Tensor) -> tuple[Tensor, Tensor]:
        last = model.forward_features(pixels)
        pooled, grid = model.forward_head(last, pre_logits=True), caught.pop() if caught else last
        if grid.dim() == 3:
            return pooled, _as_grid(grid, grid.size(1) - getattr(model, "num_prefix_tokens", 0))
        return pooled, grid.permute(0, 3, 1, 2) if getattr(model, "output_fmt", "") == "NHWC" else grid

    return encode


def _from_transformers(settings: Features, folder: Path) -> Network:
    try:
        import transformers
    except ImportError as error:
        raise InputError(
            f"The backbone {settings.backbone} needs transformers. In the clone: pip install -e '.[vlm]'"
        ) from error
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    family = config.model_type.removesuffix("_vision_model")
    if family not in HAS_POOLER or settings.by_paper:
        raise InputError(
            f"{settings.backbone} is a '{family}' model. From transformers, mmtcheck reads {', '.join(HAS_POOLER)}, "
            "each by its own recipe. For any other, give its name in timm."
        )
    if settings.pretrained:
        loaded, notes = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
        if lacking := sorted(key for key in notes["missing_keys"] if not key.startswith("pooler.")):
            raise InputError(f"The weights of {settings.backbone} lack {lacking[0]}, which would be left random.")
    else:
        loaded = transformers.AutoModel.from_config(config, dtype=torch.float32)
    model = getattr(loaded, "vision_model", loaded)
    processor = transformers.AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
    resized = dict(processor.size)
    cropped = dict(processor.crop_size) if getattr(processor, "do_center_crop", False) else resized
    usual = max(cropped.values())
    size = settings.image_size or usual
    sizes = {
        name: {key: round(value * size / usual) for key, value in sides.items()}
        for name, sides in [("size", resized), ("crop_size", cropped)]
    }

    def prepare(photo: Image.Image) -> np.ndarray:
        pixels = processor(photo, **sizes, do_rescale=False, do_normalize=False, return_tensors="np")["pixel_values"]
        return np.asarray(pixels[0])

    def encode(pixels: Tensor) -> tuple[Tensor, Tensor]:
        interpolates = size != model.config.image_size and not family.startswith("dinov2")  # DINOv2 always does.
        output = model(pixels, **({"interpolate_pos_encoding": True} if interpolates else {}))
        pooled = output.pooler_output if HAS_POOLER[family] else output.last_hidden_state[:, 0]
        return pooled, _as_grid(output.last_hidden_state, (size // model.config.patch_size) ** 2)

    mean, std = (processor.image_mean, processor.image_std) if processor.do_normalize else ((0,) * 3, (1,) * 3)
    crop = usual / resized["shortest_edge"] if "shortest_edge" in resized else None
    return Network(model, prepare, encode, mean, std, crop)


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
        network.module.eval()
        if resnet := any(isinstance(part, BasicBlock | Bottleneck) for part in network.module.modules()):
            fold_batch_norms(network.module)
        with_fast_products(network.module)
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
