"""What each photo shows, as a short vector: the principal components of its features, and where its colours lie."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image
from scipy import linalg

from mmtcheck.discovery.corpus import Corpus
from mmtcheck.runtime.progress import log, progress
from mmtcheck.vision.decoding import BadPhotoError, decode_photo
from mmtcheck.vision.features import FeatureIndex, ImageFeatures
from mmtcheck.vision.photos import read_photos

COMPONENTS = 256
WIDEST_TO_MEDIAN = 5  # of the channels' standard deviations
MOST_COPIES = 20  # on average. A user's features that repeat more often stand for classes, and not for photos.
SAMPLE_PHOTOS, PHOTOS_AT_ONCE, MOST_CELLS, MOST_CHANNELS = 4000, 250, 32, 2048
COLOUR_PHOTOS, COLOUR_PIXELS = 2000, (16, 16)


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
        # A user's pooled vector is the mean of its grid already, and published grids are seldom at hand.
        is_encoded = (
            pooled.index.settings.recipe != "given" and not pooled.index.photos[corpus.photos[0]][0].grid_channels
        )
        kinds = [pooled, ImageFeatures(index, "grid")] if is_encoded else [pooled]
        clusters = [zlib.crc32(photo.encode()) for photo in corpus.originals]
        numbers = {name: number for number, name in enumerate(corpus.photos)}
        vector_of = [numbers[row.image] for row in corpus.rows[: corpus.choosing]]
        log.info(f"Reading the features of {len(corpus.photos):,} photos.")
        vectors = _components(kinds, corpus.photos)
        if not vectors.any():
            log.warning("All photos have the same features, so those can decide nothing.")
        colours = _colour_axes(vectors, corpus.photos, places)
        return cls(vectors, np.array(vector_of), np.array(clusters), colours, pooled.index.settings.backbone)


def first_copies(index_path: Path) -> dict[str, str]:
    """For each photo with the same content or features as another, the name that comes first."""
    index = FeatureIndex.load(index_path)
    first = {index.photos[name]: name for name in sorted(index.photos, reverse=True)}
    if index.settings.recipe == "given" and len(index.photos) > MOST_COPIES * len(first):
        return {}
    return {name: first[place] for name, place in index.photos.items() if first[place] != name}


def spread(vectors: np.ndarray) -> float:
    """The root mean square of their distances from their mean. It is never 0."""
    return float(np.sqrt(vectors.var(axis=0).sum())) or 1.0


def _components(kinds: Sequence[ImageFeatures], names: Sequence[str]) -> np.ndarray:
    """Each kind of features weighs the same."""
    sampled = names[:: -(-len(names) // SAMPLE_PHOTOS)]
    samples = [np.concatenate(list(_read(kind, sampled))) for kind in kinds]
    scales = np.concatenate(list(map(_scales, samples)))
    sample = np.hstack(samples) / scales
    mean = sample.mean(axis=0)
    axes = linalg.eigh((sample - mean).T @ (sample - mean), driver="evd")[1][:, ::-1][:, :COMPONENTS]
    batches = zip(*(_read(kind, names) for kind in kinds), strict=True)
    shown = progress(batches, "batches of features read", -(-len(names) // PHOTOS_AT_ONCE))
    return np.concatenate([(np.hstack(parts) / scales - mean) @ axes for parts in shown])


def _scales(vectors: np.ndarray) -> np.ndarray:
    """What gives them a spread of 1. A channel in larger units, such as a photo's width, must not hide the others."""
    deviations = vectors.std(axis=0)
    varying = deviations[np.ptp(vectors, axis=0) > 0]
    widest = WIDEST_TO_MEDIAN * float(np.median(varying)) if len(varying) else 1.0
    excess = (deviations / widest).clip(min=1)
    return excess * spread(vectors / excess)


def _read(features: ImageFeatures, names: Sequence[str]) -> Iterator[np.ndarray]:
    """A grid gives the mean of a sample of its cells. A vector that is too wide gives a sample of its channels."""
    for start in range(0, len(names), PHOTOS_AT_ONCE):
        batch = features.read(names[start : start + PHOTOS_AT_ONCE])
        if batch.ndim == 3:
            cells = np.random.default_rng(0).permutation(batch.shape[1])[:MOST_CELLS]
            batch = batch[:, cells].mean(axis=1, dtype=np.float32)
        yield batch[:, :: -(-batch.shape[1] // MOST_CHANNELS)].astype(np.float32)


def _colour_axes(vectors: np.ndarray, names: Sequence[str], places: Sequence[Path]) -> np.ndarray:
    """[component, quality], for the photos whose `vectors` these are. It has no columns if none is at hand.

    A backbone is trained to overlook brightness and hue, so they get next to no weight in its features, although a
    reader sees them first. A sample of photos shows which axes still hold them.
    """
    rows = {name: row for row, name in enumerate(names) if row % -(-len(names) // COLOUR_PHOTOS) == 0}
    found = {}
    for name, content in read_photos(places, rows, skips_missing=True):
        with suppress(BadPhotoError):
            found[rows[name]] = _qualities(decode_photo(content, quickly=True))
    if not found:
        return np.empty((vectors.shape[1], 0), np.float32)
    shown, qualities = vectors[sorted(found)], np.array([found[row] for row in sorted(found)])
    standardised = (qualities - qualities.mean(axis=0)) / qualities.std(axis=0).clip(min=1)
    return np.linalg.lstsq(shown - shown.mean(axis=0), standardised, rcond=1e-3)[0].astype(np.float32)


def _qualities(photo: Image.Image) -> list[float]:
    """Its mean brightness, blueness, redness and saturation."""
    pixels = np.asarray(photo.resize(COLOUR_PIXELS, Image.Resampling.BOX).convert("YCbCr"), float).reshape(-1, 3) - 128
    return [*pixels.mean(axis=0), np.hypot(pixels[:, 1], pixels[:, 2]).mean()]
