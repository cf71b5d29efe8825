"""Trained models on disk, and the checkpoints from which an interrupted training resumes.

Each is one safetensors file with its description in the metadata, so it needs no pickle and is written atomically.
"""

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from mmtcheck.errors import InputError
from mmtcheck.migrations.formats import as_first_written, stored_features
from mmtcheck.nmt.fast.layers import accelerated
from mmtcheck.nmt.model import Transformer
from mmtcheck.nmt.recipe import Objective
from mmtcheck.nmt.vocabulary import MODEL_FILE, CodecSpec, model_file
from mmtcheck.runtime.progress import log
from mmtcheck.settings.sections import TRAINED_WITH, Features, ModelShape, SystemDefinition, Training
from mmtcheck.storage.files import check_format, write_bytes

MODEL_FORMAT = 1
CHECKPOINT_FORMAT = 1
OPTIMISER = "optimiser."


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
    shape: ModelShape
    training: Training
    codec: CodecSpec
    features: Features | None
    image_width: int

    def build(self) -> Transformer:
        fusion = self.system.fusion or "none"
        return accelerated(Transformer(self.shape, len(self.codec.vocabulary), fusion, self.image_width))

    @property
    def objective(self) -> Objective:
        system = self.system
        return Objective(
            self.training.label_smoothing, system.word_dropout, system.feature_dropout, system.choice_weight
        )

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
            ModelShape(**stored["model"]),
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


@dataclass(frozen=True)
class Epoch:
    """A point of the learning curve. Losses are label-smoothed, in nats per token."""

    epoch: int
    updates: int
    train_loss: float
    valid_loss: float
    seconds: float


class Checkpoints:
    """One file for each epoch, in a folder named for the settings and data that made it."""

    def __init__(self, parent: Path, stamp: str, averaged: int) -> None:
        self.folder = parent / f"checkpoints-{stamp}"
        self._averaged = averaged

    def _path(self, epoch: int) -> Path:
        return self.folder / f"epoch{epoch:05}.safetensors"

    def _window(self, last: int) -> range:
        return range(max(1, last - self._averaged + 1), last + 1)

    def save(self, weights: Mapping[str, Tensor], optimiser: Mapping[str, Tensor], history: Sequence[Epoch]) -> None:
        tensors = {**weights, **{OPTIMISER + name: tensor for name, tensor in optimiser.items()}}
        description = {"format": CHECKPOINT_FORMAT, "history": list(map(asdict, history))}
        save_tensors(self._path(len(history)), tensors, description)
        # Keep one more file than is averaged, so that a damaged newest file costs only one epoch.
        self._path(len(history) - self._averaged - 1).unlink(missing_ok=True)

    def latest(self) -> tuple[dict[str, Tensor], dict[str, Tensor], list[Epoch]] | None:
        """The weights, optimiser state and history of the newest epoch whose averaging window is intact."""
        intact = []
        for path in sorted(self.folder.glob("epoch*.safetensors")):
            try:
                intact.append(len(load_tensors(path, CHECKPOINT_FORMAT)[1]["history"]))
            except InputError:
                log.warning(f"The checkpoint {path} is cut off, so that epoch is trained again.")
        for epoch in reversed(intact):
            if set(self._window(epoch)) <= set(intact):
                return self._load(epoch)
        return None

    def _load(self, epoch: int) -> tuple[dict[str, Tensor], dict[str, Tensor], list[Epoch]]:
        tensors, description = load_tensors(self._path(epoch), CHECKPOINT_FORMAT)
        moments = [name for name in tensors if name.startswith(OPTIMISER)]
        optimiser = {name.removeprefix(OPTIMISER): tensors.pop(name) for name in moments}
        return tensors, optimiser, [Epoch(**record) for record in description["history"]]

    def average(self, last: int) -> dict[str, Tensor]:
        epochs = [self._load(epoch)[0] for epoch in self._window(last)]
        return {
            name: torch.stack([weights[name] for weights in epochs]).mean(0) if newest.is_floating_point() else newest
            for name, newest in epochs[-1].items()
        }

    def remove(self) -> None:
        """Removes these checkpoints, and any left by trainings with other settings."""
        for folder in self.folder.parent.glob("checkpoints-" + "[0-9a-f]" * 16):
            shutil.rmtree(folder, ignore_errors=True)
