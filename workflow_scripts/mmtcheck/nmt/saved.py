"""Tensors on disk, in safetensors files with their description inside: no pickle, and one atomic write."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from mmtcheck.errors import InputError
from mmtcheck.migrations.settings import as_first_written, stored_features
from mmtcheck.nmt.fast.layers import accelerated
from mmtcheck.nmt.loss import Objective
from mmtcheck.nmt.model import Transformer
from mmtcheck.nmt.prepared import MODEL_FILE, CodecSpec, model_file
from mmtcheck.settings.sections import TRAINED_WITH, Features, Model, SystemDefinition, Training
from mmtcheck.storage.files import check_format, write_bytes

MODEL_FORMAT = 1


def save_tensors(path: Path, tensors: Mapping[str, Tensor], description: Mapping[str, Any]) -> None:
    on_cpu = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    write_bytes(path, safetensors.torch.save(on_cpu, {"mmtcheck": json.dumps(description)}))


def load_tensors(path: Path, version: int) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            description = json.loads((file.metadata() or {}).get("mmtcheck", "null"))
            check_format(path, description, version)
            return {name: file.get_tensor(name).clone() for name in file.keys()}, description  # noqa: SIM118
    except FileNotFoundError as error:
        raise InputError(f"There is no {path}.") from error
    except (SafetensorError, OSError) as error:
        raise InputError(f"{path} is cut off or damaged. Delete it, and it is made again.") from error


@dataclass(frozen=True)
class ModelCard:
    """All that it takes to build the network, and to treat text and photos as they were in training."""

    system: SystemDefinition
    seed: int
    shape: Model
    training: Training
    codec: CodecSpec
    features: Features | None
    image_width: int

    def build(self) -> Transformer:
        fusion = self.system.fusion or "none"
        return accelerated(Transformer(self.shape, len(self.codec.vocabulary), fusion, self.image_width))

    @property
    def objective(self) -> Objective:
        return Objective(self.training.label_smoothing, self.system.word_dropout, self.system.feature_dropout)

    def describe(self) -> dict[str, Any]:
        return {
            "system": as_first_written(self.system.model_dump(include=TRAINED_WITH)),
            "seed": self.seed,
            "model": self.shape.model_dump(),
            "training": as_first_written(self.training.model_dump()),
            "features": self.features and as_first_written(self.features.model_dump()),
            "image_width": self.image_width,
            "codec": self.codec.describe(),
        }

    @classmethod
    def from_description(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            SystemDefinition(**stored["system"]),
            stored["seed"],
            Model(**stored["model"]),
            Training(**stored["training"]),
            CodecSpec(**stored["codec"]),
            stored["features"] and stored_features(stored["features"]),
            stored["image_width"],
        )


def save_model(folder: Path, card: ModelCard, weights: Mapping[str, Tensor]) -> None:
    save_tensors(folder / MODEL_FILE, weights, {"format": MODEL_FORMAT, **card.describe()})


def load_model(folder: Path) -> tuple[Transformer, ModelCard]:
    weights, description = load_tensors(model_file(folder) or folder / MODEL_FILE, MODEL_FORMAT)
    card = ModelCard.from_description(description)
    network = card.build()
    network.load_state_dict(weights)
    return network.eval(), card
