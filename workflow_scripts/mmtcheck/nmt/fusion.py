"""How the image joins the encoded text (Li et al. 2021, section 3.2).

A fusion takes the text [sentence, position, width] and the features that it `reads`, and returns what
the decoder attends to. Positions that it adds after the text's are never masked.
"""

from typing import Any

import torch
from torch import Tensor, nn

from mmtcheck.errors import InputError
from mmtcheck.runtime.extensions import load_class
from mmtcheck.settings.sections import FeatureKind, SystemDefinition
from mmtcheck.vision.features import FEATURE_KINDS


class ImageProjection(nn.Linear):
    """Projects stored features, which are float16, to the model's width."""

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features.float())


class GatedFusion(nn.Module):
    """H = H_text + λ ⊙ H_avg (equation 1). With `convex`, H_text is scaled by 1 - λ, as in their code."""

    reads = "pooled"

    def __init__(self, width: int, image_width: int, convex: bool = False) -> None:
        super().__init__()
        self.project = ImageProjection(image_width, width)
        self.gate = nn.Linear(2 * width, width)
        self.convex = convex

    def forward(self, text: Tensor, pooled: Tensor) -> Tensor:
        image, gate = self.image_and_gate(text, pooled)
        return ((1 - gate) * text if self.convex else text) + gate * image

    def image_and_gate(self, text: Tensor, pooled: Tensor) -> tuple[Tensor, Tensor]:
        image = self.project(pooled).unsqueeze(1).expand_as(text)
        return image, self.gate(torch.cat([text, image], dim=-1)).sigmoid()


class Concatenation(nn.Module):
    """H = [H_text; H_res4_relu] (equation 2)."""

    reads = "grid"

    def __init__(self, width: int, image_width: int) -> None:
        super().__init__()
        self.project = ImageProjection(image_width, width)

    def forward(self, text: Tensor, grid: Tensor) -> Tensor:
        return torch.cat([text, self.project(grid)], dim=1)


class SelectiveAttention(nn.Module):
    """H = (1 - λ) ⊙ H_text + λ ⊙ H_attn, where the text attends to the patches with one head (Li et al. 2022)."""

    reads = "grid"

    def __init__(self, width: int, image_width: int) -> None:
        super().__init__()
        self.project = ImageProjection(image_width, width)
        self.gate = nn.Linear(2 * width, width, bias=False)

    def forward(self, text: Tensor, grid: Tensor) -> Tensor:
        image, gate = self.image_and_gate(text, grid)
        return (1 - gate) * text + gate * image

    def image_and_gate(self, text: Tensor, grid: Tensor) -> tuple[Tensor, Tensor]:
        patches = self.project(grid)
        image = self.attention(text, patches) @ patches
        return image, self.gate(torch.cat([text, image], dim=-1)).sigmoid()

    def attention(self, text: Tensor, patches: Tensor) -> Tensor:
        return (text * text.size(-1) ** -0.5 @ patches.mT).softmax(-1)


BUILT_IN = {"gated": GatedFusion, "concat": Concatenation, "selective": SelectiveAttention}


def fusion_class(name: str) -> Any:
    """A built-in fusion by its name, or a user's as `module:Class`."""
    found = BUILT_IN.get(name) or load_class(name)
    if not issubclass(found, nn.Module) or getattr(found, "reads", None) not in FEATURE_KINDS:
        raise InputError(f"{name} must be a torch.nn.Module, with `reads = 'pooled'` or `reads = 'grid'`.")
    return found


def features_read_by(system: SystemDefinition) -> FeatureKind | None:
    return None if system.fusion in (None, "none") else fusion_class(str(system.fusion)).reads
