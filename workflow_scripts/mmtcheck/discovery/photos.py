"""What each photo shows, as a short vector: the principal components of its features."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy import linalg

from mmtcheck.discovery.colours import colour_axes
from mmtcheck.discovery.corpus import Corpus
from mmtcheck.runtime.progress import log, progress
from mmtcheck.vision.features import ImageFeatures
from mmtcheck.vision.regions import whole_photo

COMPONENTS = 256
SAMPLE_PHOTOS, PHOTOS_AT_ONCE, MOST_CELLS, MOST_CHANNELS = 4000, 250, 32, 2048


@dataclass(frozen=True)
class Photos:
    """`vector_of` has each choosing line's row in `vectors`. Lines have one cluster if they are about one photo."""

    vectors: np.ndarray
    vector_of: np.ndarray
    clusters: np.ndarray
    colour_axes: np.ndarray
    backbone: str

    @classmethod
    def of(cls, corpus: Corpus, index: Path, places: Sequence[Path]) -> Self:
        """`places` hold the photos themselves, if those are at hand."""
        pooled = ImageFeatures(index, "pooled")
        pooled.require(corpus.photos)
        stored = pooled.index.photos
        # A user's pooled vector is the mean of its grid already, and published grids are seldom at hand.
        is_encoded = pooled.index.settings.recipe != "given" and not stored[corpus.photos[0]][0].grid_channels
        kinds = [pooled, ImageFeatures(index, "grid")] if is_encoded else [pooled]
        first_copy = {stored[name]: name for name in reversed(corpus.photos)}
        original = {name: first_copy[stored[name]] for name in corpus.photos if is_encoded}
        clusters = [zlib.crc32(whole_photo(original.get(row.image, row.image)).encode()) for row in corpus.rows]
        numbers = {name: number for number, name in enumerate(corpus.photos)}
        vector_of = [numbers[row.image] for row in corpus.rows[: corpus.choosing]]
        log.info(f"Reading the features of {len(corpus.photos):,} photos.")
        vectors = _components(kinds, corpus.photos)
        colours = colour_axes(vectors, corpus.photos, places)
        return cls(vectors, np.array(vector_of), np.array(clusters), colours, pooled.index.settings.backbone)


def of_unit_spread(vectors: np.ndarray) -> np.ndarray:
    return vectors / spread(vectors)


def spread(vectors: np.ndarray) -> float:
    """The root mean square of their distances from their mean. It is never 0."""
    return float(np.sqrt(vectors.var(axis=0).sum())) or 1.0


def _components(kinds: Sequence[ImageFeatures], names: Sequence[str]) -> np.ndarray:
    """Each kind of features weighs the same."""
    sampled = names[:: -(-len(names) // SAMPLE_PHOTOS)]
    samples = [np.concatenate(list(_read(kind, sampled))) for kind in kinds]
    sample = np.hstack(list(map(of_unit_spread, samples)))
    scales = np.concatenate([np.full(part.shape[1], spread(part), np.float32) for part in samples])
    mean = sample.mean(axis=0)
    axes = linalg.eigh((sample - mean).T @ (sample - mean), driver="evd")[1][:, ::-1][:, :COMPONENTS]
    batches = zip(*(_read(kind, names) for kind in kinds), strict=True)
    shown = progress(batches, "batches of features read", -(-len(names) // PHOTOS_AT_ONCE))
    return np.concatenate([(np.hstack(parts) / scales - mean) @ axes for parts in shown])


def _read(features: ImageFeatures, names: Sequence[str]) -> Iterator[np.ndarray]:
    """A grid gives the mean of a sample of its cells. A vector that is too wide gives a sample of its channels."""
    for start in range(0, len(names), PHOTOS_AT_ONCE):
        batch = features.read(names[start : start + PHOTOS_AT_ONCE])
        if batch.ndim == 3:
            cells = np.random.default_rng(0).permutation(batch.shape[1])[:MOST_CELLS]
            batch = batch[:, cells].mean(axis=1, dtype=np.float32)
        yield batch[:, :: -(-batch.shape[1] // MOST_CHANNELS)].astype(np.float32)
