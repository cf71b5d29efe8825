"""Multi30k's published ResNet-50 features, a row for each sentence, read where they lie."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from mmtcheck.errors import InputError
from mmtcheck.settings.sections import PUBLISHED_FEATURES, PUBLISHED_FILES
from mmtcheck.vision.features import FeatureIndex, Shard

VALUES_PER_PHOTO = {"pooled": 2048, "grid": 1024 * 14 * 14}


def index_published(split_photos: Mapping[str, Sequence[str]], prefixes: Mapping[str, str]) -> FeatureIndex:
    """`prefixes` has, for each split, the start of its files' names. One kind of file may be absent."""
    photos: dict[str, tuple[Shard, int]] = {}
    for split, prefix in prefixes.items():
        names = split_photos[split]
        paths = {kind: Path(prefix + ending) for kind, ending in PUBLISHED_FILES.items()}
        for kind, path in paths.items():
            if path.exists() or not any(other.exists() for other in paths.values()):
                _check(path, len(names), VALUES_PER_PHOTO[kind])
        shard = Shard(paths["pooled"], paths["grid"], grid_channels=1024)
        photos |= {name: (shard, row) for row, name in enumerate(names)}
    return FeatureIndex(PUBLISHED_FEATURES, photos)


def _check(path: Path, sentences: int, values: int) -> None:
    try:
        array = np.load(path, mmap_mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path} is missing, cut off, or no .npy file of numbers.") from error
    if len(array) != sentences:
        raise InputError(f"{path} has {len(array):,} rows, but its split has {sentences:,} sentences.")
    if array[0].size != values or (array.ndim > 2 and array.shape[1] not in (1024, 2048)):
        raise InputError(f"{path} has rows of shape {array.shape[1:]}, which are not ResNet-50's features.")
