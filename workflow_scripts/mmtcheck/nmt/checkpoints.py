"""What a training needs to go on after a kill: the last epochs' weights, and the optimiser's state."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import Tensor

from mmtcheck.errors import InputError
from mmtcheck.nmt.saved import load_tensors, save_tensors
from mmtcheck.runtime.progress import log

FORMAT = 1
OPTIMISER = "optimiser."


@dataclass(frozen=True)
class Epoch:
    """Losses are label-smoothed, in nats a token."""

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
        save_tensors(self._path(len(history)), tensors, {"format": FORMAT, "history": list(map(asdict, history))})
        # One more than is averaged, so that a damaged newest file costs only one epoch.
        self._path(len(history) - self._averaged - 1).unlink(missing_ok=True)

    def latest(self) -> tuple[dict[str, Tensor], dict[str, Tensor], list[Epoch]] | None:
        """The newest epoch from which training can go on, and still average the same weights."""
        whole = []
        for path in sorted(self.folder.glob("epoch*.safetensors")):
            try:
                whole.append(len(load_tensors(path, FORMAT)[1]["history"]))
            except InputError:
                log.warning(f"The checkpoint {path} is cut off, so that epoch is trained again.")
        for epoch in reversed(whole):
            if set(self._window(epoch)) <= set(whole):
                return self._load(epoch)
        return None

    def _load(self, epoch: int) -> tuple[dict[str, Tensor], dict[str, Tensor], list[Epoch]]:
        tensors, description = load_tensors(self._path(epoch), FORMAT)
        optimiser = {
            name.removeprefix(OPTIMISER): tensors.pop(name) for name in list(tensors) if name.startswith(OPTIMISER)
        }
        return tensors, optimiser, [Epoch(**record) for record in description["history"]]

    def average(self, last: int) -> dict[str, Tensor]:
        epochs = [self._load(epoch)[0] for epoch in self._window(last)]
        return {
            name: torch.stack([weights[name] for weights in epochs]).mean(0) if newest.is_floating_point() else newest
            for name, newest in epochs[-1].items()
        }

    def remove(self) -> None:
        """Also those that other settings left behind."""
        for folder in self.folder.parent.glob("checkpoints-" + "[0-9a-f]" * 16):
            shutil.rmtree(folder, ignore_errors=True)
