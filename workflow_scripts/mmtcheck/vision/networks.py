"""An image encoder from timm or transformers, with its preprocessing and its way of pooling."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isqrt
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from PIL import Image
from torch import Tensor, nn

from mmtcheck.errors import InputError
from mmtcheck.settings.sections import Features
from mmtcheck.storage.files import read_json
from mmtcheck.vision.features import PAPER_CROP
from mmtcheck.vision.weights import check_timm_name

GRID_STRIDE = 16  # a ResNet's third stage, the paper's `res4_relu`
# The supported families of transformers' models; others may shuffle or pad their patches. False means that
# `pooler_output` is untrained, so the class token is used.
HAS_POOLER = {"vit": False, "deit": False, "dinov2": True, "dinov2_with_registers": True, "clip": True, "siglip": True}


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
        if weights and is_folder and "architecture" not in read_json(weights / "config.json"):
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
