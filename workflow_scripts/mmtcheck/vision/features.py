"""Stored image features: an index from photo names to rows of .npy files, which are mapped from disk."""

import hashlib
import mmap
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np

from mmtcheck.errors import InputError, some_of
from mmtcheck.migrations.formats import as_first_written, stored_features
from mmtcheck.settings.sections import FeatureKind, Features
from mmtcheck.storage.files import check_format, read_json, write_json

FORMAT = 1
PAPER_CROP = 224 / 256
FEATURE_KINDS: tuple[FeatureKind, ...] = ("pooled", "grid")


@dataclass(frozen=True)
class Shard:
    """The grid is [photo, cell, channel], unless `grid_channels` says that so many channels come first."""

    pooled: Path
    grid: Path
    grid_channels: int | None = None


@dataclass(frozen=True)
class FeatureIndex:
    """The grid covers a central square, of `crop` times a photo's shorter side. With None, it covers the whole."""

    settings: Features
    photos: Mapping[str, tuple[Shard, int]]
    crop: float | None = PAPER_CROP

    def save(self, path: Path) -> None:
        shards = {shard: number for number, shard in enumerate(dict.fromkeys(s for s, _ in self.photos.values()))}
        # Relative paths, so that the folder of results can be moved.
        here = path.parent.resolve()
        files = [
            {kind: os.path.relpath(getattr(shard, kind).resolve(), here) for kind in FEATURE_KINDS}
            | ({"grid_channels": shard.grid_channels} if shard.grid_channels else {})
            for shard in shards
        ]
        photos = {name: [shards[shard], row] for name, (shard, row) in self.photos.items()}
        encoder = as_first_written(self.settings.settled().model_dump())
        stored = {"format": FORMAT, "encoder": encoder, "shards": files, "photos": photos}
        write_json(path, stored | ({} if self.crop == PAPER_CROP else {"crop": self.crop}))

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = read_json(path)
        check_format(path, stored, FORMAT)
        if "shards" not in stored:
            raise InputError(f"{path} is no index of features. Those lie in results/cache/features/.")
        shards = [
            Shard(path.parent / files["pooled"], path.parent / files["grid"], files.get("grid_channels"))
            for files in stored["shards"]
        ]
        photos = {name: (shards[shard], row) for name, (shard, row) in stored["photos"].items()}
        return cls(stored_features(stored["encoder"]), photos, stored.get("crop", PAPER_CROP))


def of_unit_length(features: np.ndarray) -> np.ndarray:
    """ResNet-50's pooled vectors have a length near 28, which at a high learning rate saturates the gate at 0."""
    exact = features.astype(np.float32)
    return (exact / np.linalg.norm(exact, axis=-1, keepdims=True).clip(1e-6)).astype(np.float16)


class ImageFeatures:
    """One kind of features for a list of photos, read a batch at a time."""

    def __init__(self, index_path: Path, kind: FeatureKind, unit_length: bool = False) -> None:
        self.index = FeatureIndex.load(index_path)
        self.index_path, self._kind, self._unit_length = index_path, kind, unit_length
        # Each mapping holds a file open, and a process may have about 1,000.
        self._mapped = lru_cache(maxsize=400)(self._map)
        self.shape = self._view(next(iter(self.index.photos)))[1].shape

    def require(self, names: Sequence[str]) -> None:
        if missing := [name for name in dict.fromkeys(names) if name not in self.index.photos]:
            raise InputError(f"{self.index_path} has no features for {some_of([repr(n) for n in missing])}.")

    def read(self, names: Sequence[str]) -> np.ndarray:
        """Float16: [photo, channel] if pooled, and [photo, cell, channel] if a grid."""
        batch = np.empty((len(names), *self.shape), np.float16)
        self.read_into(batch, names)
        return batch

    def read_into(self, batch: np.ndarray, names: Sequence[str]) -> None:
        self._fill(batch, names)
        if self._unit_length:
            batch[:] = of_unit_length(batch)

    def _fill(self, batch: np.ndarray, names: Sequence[str]) -> None:
        for position, name in enumerate(names):
            mapping, batch[position] = self._view(name)
            # The pages stay in the system's cache, but no longer count as this job's memory.
            mapping.madvise(mmap.MADV_DONTNEED)

    def _view(self, name: str) -> tuple[mmap.mmap, np.ndarray]:
        shard, row = self.index.photos[name]
        mapping, array = self._mapped(shard.pooled if self._kind == "pooled" else shard.grid)
        if self._kind == "pooled":
            return mapping, array[row].ravel()
        return mapping, array[row].reshape(shard.grid_channels, -1).T if shard.grid_channels else array[row]

    def _map(self, path: Path) -> tuple[mmap.mmap, np.ndarray]:
        try:
            array = np.load(path, mmap_mode="r")
            return array.base, np.asarray(array)
        except (OSError, ValueError, EOFError) as error:
            raise InputError(
                f"The features in {path} are missing or cut off. Run the study or `mmtcheck features` again: "
                "only their photos are encoded anew."
            ) from error


class Noise(ImageFeatures):
    """A control (Wu et al. 2021). Each photo gets fixed Gaussian noise, as easy to memorise as its features."""

    def _fill(self, batch: np.ndarray, names: Sequence[str]) -> None:
        for position, name in enumerate(names):
            rng = np.random.default_rng(int.from_bytes(hashlib.sha256(name.encode()).digest()))
            batch[position] = rng.standard_normal(self.shape, np.float32)
