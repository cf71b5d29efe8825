"""Where in a photo's features its colours lie.

A backbone is trained to overlook brightness and hue, so they get next to no weight there, although a reader sees them
first. A sample of photos shows which axes still hold them.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from mmtcheck.vision.decoding import BadPhotoError, decode_photo
from mmtcheck.vision.photos import read_photos

SAMPLE_PHOTOS = 2000
PIXELS = (16, 16)


def colour_axes(vectors: np.ndarray, names: Sequence[str], places: Sequence[Path]) -> np.ndarray:
    """[component, quality], for the photos whose `vectors` these are. It has no columns if none is at hand."""
    rows = {name: row for row, name in enumerate(names) if row % -(-len(names) // SAMPLE_PHOTOS) == 0}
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
    pixels = np.asarray(photo.resize(PIXELS, Image.Resampling.BOX).convert("YCbCr"), float).reshape(-1, 3) - 128
    return [*pixels.mean(axis=0), np.hypot(pixels[:, 1], pixels[:, 2]).mean()]
